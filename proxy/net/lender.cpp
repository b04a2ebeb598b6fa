#include "net/lender.hpp"

#include <cerrno>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

namespace levee::net {
namespace {

constexpr std::size_t least_worth_lending = std::size_t{16} * 1024;

/// The most that anybody may ask for by default. A smaller pipe only takes more calls.
constexpr int pipe_size = 1024 * 1024;

}  // namespace

Lender* Lender::for_bytes(std::size_t size) {
    if (size < least_worth_lending) return nullptr;
    thread_local Lender lender;
    return lender.works_ ? &lender : nullptr;
}

Lender::Lender()
    : drain_(::open("/dev/null", O_WRONLY | O_CLOEXEC)),
      works_(drain_ >= 0 && ::pipe2(pipe_.data(), O_NONBLOCK | O_CLOEXEC) == 0) {
    if (works_) ::fcntl(pipe_[1], F_SETPIPE_SZ, pipe_size);
}

Lender::~Lender() {
    for (const int descriptor : {pipe_[0], pipe_[1], drain_}) ::close(descriptor);
}

ssize_t Lender::send(int socket, std::string_view head, std::string_view body) {
    ssize_t sent = head.empty() ? 0 : ::send(socket, head.data(), head.size(), MSG_NOSIGNAL | MSG_MORE);
    if (sent < std::ssize(head)) return sent;
    const ssize_t lent = lend(socket, body);
    return lent >= 0 ? sent + lent : sent > 0 ? sent : lent;
}

ssize_t Lender::lend(int socket, std::string_view bytes) {
    const iovec pages{const_cast<char*>(bytes.data()), bytes.size()};
    const ssize_t offered = ::vmsplice(pipe_[1], &pages, 1, SPLICE_F_NONBLOCK);
    // Some containers forbid the call. The bytes are copied from then on.
    works_ = offered > 0;
    if (!works_) return 0;

    const ssize_t taken =
        ::splice(pipe_[0], nullptr, socket, nullptr, static_cast<std::size_t>(offered), SPLICE_F_NONBLOCK);
    const int error = errno;
    if (const ssize_t left = offered - (taken < 0 ? 0 : taken); left > 0) {
        // Were anything to stay in the pipe, the next client would get it.
        works_ = ::splice(pipe_[0], nullptr, drain_, nullptr, static_cast<std::size_t>(left), 0) == left;
    }
    errno = error;
    return taken;
}

}  // namespace levee::net
