#include "net/stream.hpp"

#include <array>
#include <cerrno>

#include <boost/asio/local/stream_protocol.hpp>
#include <poll.h>
#include <sys/socket.h>

#include "net/socket.hpp"

namespace levee::net {
namespace ip = boost::asio::ip;

config::IpAddress to_ip(const ip::address& address) {
    return (address.is_v4() ? ip::make_address_v6(ip::v4_mapped, address.to_v4()) : address.to_v6())
        .to_bytes();
}

ip::address from_ip(const config::IpAddress& address) {
    const ip::address_v6 wide(address);
    if (wide.is_v4_mapped()) return ip::make_address_v4(ip::v4_mapped, wide);
    return wide;
}

bool has_event(int descriptor, short event) {
    pollfd watched{.fd = descriptor, .events = event};
    return ::poll(&watched, 1, 0) > 0;
}

void Output::consume(std::size_t count) {
    for (std::string_view* part : {&first, &second, &third}) {
        const std::size_t taken = std::min(count, part->size());
        part->remove_prefix(taken);
        count -= taken;
    }
}

void Stream::Socket::expire() {
    expired = true;
    boost::system::error_code ignored;
    cancel(ignored);
    abort_reading();
}

bool Stream::Socket::succeeded(const boost::system::error_code& result) {
    if (!result) return true;
    was_reset = was_reset || result == boost::asio::error::connection_reset;
    if (result == boost::asio::error::eof) {
        error = {};
    } else if (expired && result == boost::asio::error::operation_aborted) {
        error = std::make_error_code(std::errc::timed_out);
    } else {
        error = {result.value(), std::generic_category()};
    }
    return false;
}

Stream::Stream(Loop& loop) : socket_(std::make_unique<Socket>(loop)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream::~Stream() = default;

Task<bool> Stream::Socket::connect(AnyProtocol::endpoint endpoint, Duration timeout) {
    expire_after(timeout);
    auto result = co_await completion_of([&](auto done) { async_connect(endpoint, done); });
    if (!result && endpoint.protocol().family() != AF_UNIX) set_option(Tcp::no_delay(true), result);
    co_return succeeded(result);
}

Task<bool> Stream::connect(config::IpAddress address, std::uint16_t port, Duration timeout) {
    close();
    socket_->tls.reset();
    return socket_->connect(Tcp::endpoint(from_ip(address), port), timeout);
}

Task<bool> Stream::connect(std::string path, Duration timeout) {
    close();
    return socket_->connect(boost::asio::local::stream_protocol::endpoint(path), timeout);
}

void Stream::expire_after(Duration timeout) {
    socket_->expired = false;
    socket_->expire_after(timeout);
}

void Stream::never_expire() {
    socket_->expired = false;
    socket_->never_expire();
}

bool Stream::try_write(Output& output) {
    return socket_->tls ? try_write_secured(output) : output.size() == 0 || socket_->send(output);
}

bool Stream::is_secure() const {
    return socket_->tls != nullptr;
}

bool Stream::has_unsent() const {
    return unsent_with({}) > 0;
}

int Stream::Socket::unblocked() {
    boost::system::error_code ignored;
    if (!native_non_blocking()) native_non_blocking(true, ignored);
    return native_handle();
}

bool Stream::Socket::send(Output& output) {
    const int flags = MSG_NOSIGNAL | MSG_DONTWAIT | (finishing ? MSG_MORE : 0);
    const int descriptor = native_handle();
    ssize_t sent = 0;
    if (Lender& lender = loop().asio().lender; output.lendable && lender.takes(output.second.size())) {
        sent = lender.send(unblocked(), output.first, output.second);
    } else if (output.first.size() == output.size()) {
        sent = ::send(descriptor, output.first.data(), output.first.size(), flags);
    } else {
        const auto vector = [](std::string_view part) {
            return iovec{const_cast<char*>(part.data()), part.size()};
        };
        std::array parts{vector(output.first), vector(output.second), vector(output.third)};
        const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
        sent = ::sendmsg(descriptor, &message, flags);
    }
    if (sent >= 0) output.consume(static_cast<std::size_t>(sent));
    return sent >= 0 || errno == EAGAIN || succeeded({errno, boost::system::system_category()});
}

std::size_t Stream::unsent_with(const Output& output) const {
    return output.size() + (socket_->tls ? socket_->tls->to_send.size() : 0);
}

Task<bool> Stream::write(Output output, Duration patience) {
    if (!try_write(output)) return Task<bool>::done(false);
    return unsent_with(output) == 0 ? Task<bool>::done(true) : write_rest(output, patience);
}

Task<bool> Stream::write_rest(Output output, Duration patience) {
    while (unsent_with(output) > 0) {
        expire_after(patience);
        const auto result =
            co_await completion_of([&](auto done) { socket_->async_wait(Tcp::socket::wait_write, done); });
        const bool out_of_patience = !socket_->succeeded(result);
        if (out_of_patience && !timed_out()) co_return false;
        const std::size_t before = unsent_with(output);
        // The kernel reports room only once there is a lot of it; a peer that made any is still alive.
        if (!try_write(output) || (out_of_patience && before > 0 && unsent_with(output) == before))
            co_return false;
    }
    co_return true;
}

std::error_code Stream::error() const {
    return socket_->error;
}

std::string Stream::why() const {
    if (socket_->tls && !socket_->tls->why().empty()) return socket_->tls->why();
    return error() ? error().message() : "Connection closed";
}

bool Stream::peer_has_closed() const {
    return has_event(socket_->native_handle(), POLLRDHUP);
}

void Stream::interrupt() {
    socket_->expire();
}

void Stream::prepare_to_finish() {
    socket_->finishing = true;
}

void Stream::finish_writing() {
    if (socket_->tls) {
        socket_->tls->say_goodbye();
        socket_->send_encrypted();
    }
    ::shutdown(socket_->native_handle(), SHUT_WR);
}

void Stream::close() {
    never_expire();
    boost::system::error_code ignored;
    socket_->close(ignored);
    socket_->stirred = socket_->was_reset = false;
    socket_->abort_reading();
}

void Stream::reset() {
    boost::system::error_code ignored;
    socket_->set_option(Tcp::socket::linger(true, 0), ignored);
    close();
}

}  // namespace levee::net
