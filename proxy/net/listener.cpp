#include "net/listener.hpp"

#include <stdexcept>

#include <fmt/core.h>

#include "net/log.hpp"
#include "net/socket.hpp"

namespace levee::net {
namespace {

using TcpAcceptor = boost::asio::basic_socket_acceptor<AnyProtocol, Executor>;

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
};

Listener::Listener(Loop& loop, const config::Address& address)
    : loop_(loop), acceptor_(std::make_unique<Acceptor>(loop.asio().context)) {
    listen(*acceptor_, address, Port::shared);
}

Listener::~Listener() = default;

Task<std::optional<Accepted>> Listener::accept() {
    for (bool warned = false; acceptor_->is_open(); warned = true) {
        Stream stream(loop_);
        AnyProtocol::endpoint peer;
        const auto error = co_await completion_of([&](auto done) {
            acceptor_->async_accept(static_cast<Lookout::basic_socket&>(stream.socket()), peer, done);
        });
        if (!error) co_return Accepted{std::move(stream), to_ip(as_tcp(peer).address())};
        if (!acceptor_->is_open()) break;
        // Most likely descriptors ran out. Clients wait in the backlog until some are free.
        if (!warned) log::warn(fmt::format("cannot accept connections: {}", error.message()));
        co_await loop_.sleep(Loop::sweep_period);
    }
    co_return std::nullopt;
}

std::vector<Accepted> Listener::close() {
    std::vector<Accepted> queued;
    boost::system::error_code error;
    acceptor_->non_blocking(true, error);
    // Or Asio would wait for another in place of one that has left.
    acceptor_->set_option(TcpAcceptor::enable_connection_aborted(true), error);
    // No more than a backlog holds, since clients may keep coming.
    for (int tried = 0; tried <= TcpAcceptor::max_listen_connections; ++tried) {
        Stream stream(loop_);
        AnyProtocol::endpoint peer;
        acceptor_->accept(static_cast<Lookout::basic_socket&>(stream.socket()), peer, error);
        if (error == boost::asio::error::connection_aborted) continue;
        if (error) break;
        queued.push_back({std::move(stream), to_ip(as_tcp(peer).address())});
    }
    acceptor_->close(error);
    return queued;
}

}  // namespace levee::net
