#include "server/server.hpp"

#include <algorithm>

namespace levee::server {

Server::Server(net::Loop& loop, const config::Address& address, const config::Config& config,
               Handler& handler, std::atomic<std::size_t>& connections)
    : loop_(loop), config_(config), handler_(handler), connections_(connections), listener_(loop, address) {
    loop.spawn(accept());
}

void Server::wind_down() {
    listener_.close();
    for (Http1Session& session : sessions_) session.wind_down();
}

Task<> Server::accept() {
    for (;;) {
        // At the limit, clients wait in the kernel's backlog.
        while (connections_ >= config_.clients.max_connections) co_await loop_.sleep(net::Loop::sweep_period);
        std::optional<net::Accepted> accepted = co_await listener_.accept();
        if (!accepted) co_return;
        loop_.spawn(serve(std::move(*accepted)));
    }
}

Task<> Server::serve(net::Accepted accepted) {
    const auto holds_peer = [&](const config::Network& network) { return network.contains(accepted.peer); };
    Http1Session session(
        std::move(accepted.stream),
        {net::to_text(accepted.peer), std::ranges::any_of(config_.trusted_proxies, holds_peer)}, handler_,
        config_.clients);
    sessions_.push_back(session);
    ++connections_;
    co_await session.run();
    --connections_;
}

}  // namespace levee::server
