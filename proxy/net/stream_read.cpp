#include <cerrno>

#include <boost/asio/post.hpp>
#include <sys/socket.h>

#include "net/socket.hpp"

// How a stream reads. The kernel tells of new input only once, so a wait is safe only after a read has found
// nothing. Between messages that read is left to the next sweep, and a busy connection seldom needs it.
namespace levee::net {

bool Stream::Reading::await_ready() {
    // The deadline may have passed between two reads, when there was nothing to cancel.
    if (socket->expired) return !socket->succeeded(boost::asio::error::operation_aborted);
    return is_secured() && decrypt();
}

void Stream::Reading::await_suspend(std::coroutine_handle<> waiting) {
    task = waiting;
    socket->start(*this);
}

bool Stream::Reading::is_secured() const {
    return socket->tls && buffer != &socket->tls->received;
}

void Stream::Socket::start(Reading& reading) {
    reader = &reading;
    if (reading.expected == Expected::soon && unconfirmed) stirred = true;
    // Even a read that ends at once gives others their turn.
    if (try_reading()) resume_reader_soon();
}

void Stream::Socket::look() {
    if (reader != nullptr && try_reading()) std::exchange(reader, nullptr)->task.resume();
}

void Stream::Socket::attend() {
    if (reader == nullptr || !unconfirmed) return;
    stirred = true;
    if (try_reading()) resume_reader_soon();
}

void Stream::Socket::abort_reading() {
    if (reader == nullptr || loop().asio().abandoned) return;
    reader->succeeded = succeeded(boost::asio::error::operation_aborted);
    resume_reader_soon();
}

void Stream::Socket::resume_reader_soon() {
    boost::asio::post(loop().asio().context, std::exchange(reader, nullptr)->task);
}

/// Whether that has ended the read. If not, it is waiting.
bool Stream::Socket::try_reading() {
    const bool secured = reader->is_secured();
    if (!is_open()) return !succeeded(boost::asio::error::bad_descriptor);
    while (stirred) {
        const ssize_t count = receive(secured ? tls->received : *reader->buffer);
        unconfirmed = count > 0;
        if (count < 0 && errno == EAGAIN) break;
        if (count < 0) return !succeeded({errno, boost::system::system_category()});
        // An end that TLS did not announce may be a body that somebody cut short.
        if (count == 0 && (secured || was_reset)) return !succeeded(boost::asio::error::connection_reset);
        if (count == 0) return !succeeded(boost::asio::error::eof);
        reader->succeeded = !secured;
        if (!secured || reader->decrypt()) return true;
        stirred = true;
    }
    wait_for_input();
    return false;
}

/// Returns what `recv` does, and leaves the socket stirred if there may be more.
ssize_t Stream::Socket::receive(Buffer& buffer) {
    Shortcut* shortcut = reader->shortcut;
    if (shortcut != nullptr && shortcut->to != nullptr && buffer.empty() && !tls &&
        !shortcut->to->is_secure() && loop().asio().lender.takes(shortcut->most)) {
        return take_shortcut(*shortcut);
    }
    const std::span<char> space = buffer.space(reader->wanted);
    const ssize_t count = ::recv(native_handle(), space.data(), space.size(), MSG_DONTWAIT);
    stirred = count == std::ssize(space);
    if (count > 0) buffer.commit(static_cast<std::size_t>(count));
    return count;
}

ssize_t Stream::Socket::take_shortcut(Shortcut& shortcut) {
    Buffer& rest = *reader->buffer;
    const std::size_t most = std::min<std::uint64_t>(shortcut.most, 2 * reader->wanted);
    Socket& to = shortcut.to->socket();
    const ssize_t count = loop().asio().lender.relay(unblocked(), to.unblocked(), most, rest, to.was_reset);
    // A pipe that is full cuts it short too.
    stirred = count > 0;
    if (count > 0) shortcut.taken = static_cast<std::size_t>(count) - rest.size();
    return count;
}

/// Most connections wait for most of their lives, and hold no buffer then.
void Stream::Socket::wait_for_input() {
    reader->buffer->release();
    if (tls) tls->received.release();
    if (unconfirmed && !Chore::is_linked()) loop().asio().chores.push_back(*this);
    watch();
}

bool Stream::is_quiet() const {
    if (socket_->tls && !socket_->tls->received.empty()) return false;
    char byte = 0;
    return ::recv(socket_->native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

}  // namespace levee::net
