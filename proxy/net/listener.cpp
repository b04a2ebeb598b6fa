#include "net/listener.hpp"

#include <stdexcept>

#include <fmt/core.h>
#include <poll.h>

#include "net/log.hpp"
#include "net/socket.hpp"

namespace levee::net {
namespace {

using TcpAcceptor = boost::asio::basic_socket_acceptor<AnyProtocol, Executor>;

/// As many as a turn of a busy loop serves. With one a turn, a crowd would wait in the backlog for seconds.
constexpr int max_in_a_row = 128;

Tcp::endpoint as_tcp(const AnyProtocol::endpoint& any) {
    Tcp::endpoint endpoint;
    std::memcpy(endpoint.data(), any.data(), std::min(any.size(), endpoint.capacity()));
    return endpoint;
}

enum class Port : bool { exclusive, shared };

void listen(TcpAcceptor& acceptor, const config::Address& address, Port port) {
    try {
        const AnyProtocol::endpoint endpoint(
            Tcp::endpoint(boost::asio::ip::make_address(address.host), address.port));
        acceptor.open(endpoint.protocol());
        acceptor.set_option(Tcp::socket::reuse_address(true));
        acceptor.set_option(Tcp::no_delay(true));  // Accepted sockets inherit it.
        const int shared = port == Port::shared ? 1 : 0;
        ::setsockopt(acceptor.native_handle(), SOL_SOCKET, SO_REUSEPORT, &shared, sizeof shared);
        acceptor.bind(endpoint);
        if (port == Port::shared) acceptor.listen();
    } catch (const boost::system::system_error& error) {
        throw std::runtime_error(
            fmt::format("cannot listen on {}: {}", address.text(), error.code().message()));
    }
}

}  // namespace

config::Address claim_address(const config::Address& address) {
    boost::asio::io_context context;
    TcpAcceptor probe(context);
    listen(probe, address, Port::exclusive);
    config::Address claimed{address.host, as_tcp(probe.local_endpoint()).port()};
    // It stays bound, so that nobody else who asks for a free port is given this one.
    probe.release();
    return claimed;
}

std::string to_text(const config::IpAddress& address) {
    return from_ip(address).to_string();
}

struct Listener::Acceptor : TcpAcceptor {
    using TcpAcceptor::TcpAcceptor;

    /// Far cheaper than an `accept` that finds nothing, for which the kernel makes a socket all the same.
    bool has_queued() { return has_event(native_handle(), POLLIN); }

    std::optional<Accepted> take(Loop& loop, boost::system::error_code& error) {
        Stream stream(loop);
        AnyProtocol::endpoint peer;
        accept(static_cast<Lookout::basic_socket&>(stream.socket()), peer, error);
        if (error) return std::nullopt;
        return Accepted{std::move(stream), to_ip(as_tcp(peer).address())};
    }
};

Listener::Listener(Loop& loop, const config::Address& address)
    : loop_(loop), acceptor_(std::make_unique<Acceptor>(loop.asio().context)) {
    listen(*acceptor_, address, Port::shared);
    acceptor_->non_blocking(true);
    // Or Asio would wait for another in place of one that has left.
    acceptor_->set_option(TcpAcceptor::enable_connection_aborted(true));
}

Listener::~Listener() = default;

Task<std::optional<Accepted>> Listener::accept() {
    for (bool warned = false; acceptor_->is_open();) {
        if (++in_a_row_ > max_in_a_row || !acceptor_->has_queued()) {
            in_a_row_ = 0;
            co_await completion_of([&](auto done) { acceptor_->async_wait(TcpAcceptor::wait_read, done); });
        }
        boost::system::error_code error;
        std::optional<Accepted> accepted = acceptor_->take(loop_, error);
        if (accepted || !acceptor_->is_open()) co_return accepted;
        if (error == boost::asio::error::would_block || error == boost::asio::error::connection_aborted)
            continue;
        // Most likely descriptors ran out. Clients wait in the backlog until some are free.
        if (!std::exchange(warned, true))
            log::warn(fmt::format("cannot accept connections: {}", error.message()));
        co_await loop_.sleep(Loop::sweep_period);
    }
    co_return std::nullopt;
}

std::vector<Accepted> Listener::close() {
    std::vector<Accepted> queued;
    boost::system::error_code error;
    // No more than a backlog holds, since clients may keep coming.
    for (int tried = 0; tried <= TcpAcceptor::max_listen_connections; ++tried) {
        if (std::optional<Accepted> accepted = acceptor_->take(loop_, error)) {
            queued.push_back(std::move(*accepted));
        } else if (error != boost::asio::error::connection_aborted) {
            break;
        }
    }
    acceptor_->close(error);
    return queued;
}

}  // namespace levee::net
