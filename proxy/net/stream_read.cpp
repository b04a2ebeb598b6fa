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
        Buffer& buffer = secured ? tls->received : *reader->buffer;
        const std::size_t before = buffer.size();
        if (!receive(buffer, reader->wanted)) {
            // An end that TLS did not announce may be a body that somebody cut short.
            if (secured && !error) succeeded(boost::asio::error::connection_reset);
            return true;
        }
        if (buffer.size() == before) break;
        reader->succeeded = !secured;
        if (!secured || reader->decrypt()) return true;
        stirred = true;
    }
    wait_for_input();
    return false;
}

/// Appends what has arrived, if anything has. False at the end, and on an error.
bool Stream::Socket::receive(Buffer& buffer, std::size_t wanted) {
    const std::span<char> space = buffer.space(wanted);
    const ssize_t count = ::recv(native_handle(), space.data(), space.size(), MSG_DONTWAIT);
    if (count == 0) return succeeded(boost::asio::error::eof);
    if (count < 0 && errno != EAGAIN) return succeeded({errno, boost::system::system_category()});
    unconfirmed = count > 0;
    stirred = count == std::ssize(space);
    if (count > 0) buffer.commit(static_cast<std::size_t>(count));
    return true;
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
