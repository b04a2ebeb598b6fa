#include "server/server.hpp"

#include <algorithm>

#include "server/http1_session.hpp"

namespace levee::server {

Server::Server(net::Loop& loop, const config::Address& address, Kind kind, const SiteRef& site,
               Handler& handler, std::atomic<std::size_t>& connections)
    : loop_(loop),
      kind_(kind),
      site_(site),
      handler_(handler),
      connections_(connections),
      listener_(loop, address) {
    loop.spawn(accept());
}

void Server::wind_down() {
    winding_down_ = true;
    listener_.close();
    for (Session& session : sessions_) session.wind_down();
}

Task<> Server::accept() {
    for (;;) {
        std::optional<net::Accepted> accepted = co_await listener_.accept();
        if (!accepted) co_return;
        // At the limit this client waits here, and the rest in the kernel's backlog.
        for (std::size_t open = connections_; open >= site_->config.clients.max_connections ||
                                              !connections_.compare_exchange_weak(open, open + 1);
             open = connections_) {
            if (open >= site_->config.clients.max_connections) co_await loop_.sleep(net::Loop::sweep_period);
        }
        loop_.spawn(serve(std::move(*accepted)));
    }
}

Task<> Server::serve(net::Accepted accepted) {
    const SiteRef site = site_;
    const config::Clients& limits = site->config.clients;
    const auto holds_peer = [&](const config::Network& network) { return network.contains(accepted.peer); };
    policy::Peer peer{net::to_text(accepted.peer),
                      std::ranges::any_of(site->config.trusted_proxies, holds_peer), kind_ == Kind::tls};

    bool ready = true;
    if (peer.secure) ready = co_await accepted.stream.secure(site->tls->accept(), {}, limits.head_timeout);
    if (ready) {
        Http1Session session(std::move(accepted.stream), std::move(peer), handler_, limits);
        co_await run(session);
    }
    --connections_;
}

Task<> Server::run(Session& session) {
    sessions_.push_back(session);
    if (winding_down_) session.wind_down();
    return session.run();
}

}  // namespace levee::server
