#include "net/lender.hpp"

#include <cerrno>
#include <utility>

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

Lender::Lender()
    : drain_(::open("/dev/null", O_WRONLY | O_CLOEXEC)),
      works_(drain_ >= 0 && ::pipe2(pipe_.data(), O_NONBLOCK | O_CLOEXEC) == 0) {}

Lender::~Lender() {
    for (const int descriptor : {pipe_[0], pipe_[1], drain_}) ::close(descriptor);
}

bool Lender::takes(std::uint64_t size) {
    if (size < least_worth_lending || !works_) return false;
    // A user's pipes may hold only so much in all, so one that is never used stays small.
    if (!std::exchange(widened_, true)) ::fcntl(pipe_[1], F_SETPIPE_SZ, pipe_size);
    return true;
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

    const std::size_t left = pour(socket, static_cast<std::size_t>(offered));
    const int error = errno;
    // Were anything to stay in the pipe, the next client would get it.
    if (left > 0) works_ = pour(drain_, left) == 0;
    errno = error;
    const ssize_t taken = offered - static_cast<ssize_t>(left);
    return taken > 0 ? taken : -1;
}

ssize_t Lender::relay(int from, int to, std::size_t most, Buffer& rest, bool& was_reset) {
    const ssize_t count = ::splice(from, nullptr, pipe_[1], nullptr, most, SPLICE_F_NONBLOCK);
    if (count <= 0) return count;
    const std::size_t left = pour(to, static_cast<std::size_t>(count));
    if (left == 0) return count;
    if (left == static_cast<std::size_t>(count) && errno == ECONNRESET) was_reset = true;
    works_ = ::read(pipe_[0], rest.space(left).data(), left) == static_cast<ssize_t>(left);
    if (!works_) {
        errno = EIO;
        return -1;
    }
    rest.commit(left);
    return count;
}

std::size_t Lender::pour(int into, std::size_t count) {
    const ssize_t taken = ::splice(pipe_[0], nullptr, into, nullptr, count, SPLICE_F_NONBLOCK);
    return taken > 0 ? count - static_cast<std::size_t>(taken) : count;
}

}  // namespace levee::net
