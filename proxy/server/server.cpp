#include "server/server.hpp"

#include <algorithm>

#include "server/http1_session.hpp"
#include "server/http2_session.hpp"
#include "server/proxy_protocol.hpp"

namespace levee::server {
namespace {

constexpr std::size_t first_read_size = 8 * config::KiB;

bool is_trusted(const config::IpAddress& address, const config::Config& config) {
    return std::ranges::any_of(config.trusted_proxies,
                               [&](const config::Network& network) { return network.contains(address); });
}

/// Makes the client that the header names the peer. What came after the header stays in `input`.
Task<bool> read_proxy_header(net::Accepted& accepted, net::Buffer& input, Duration timeout) {
    accepted.stream.expire_after(timeout);
    ProxyHeader header;
    while (header.state == ProxyHeader::State::partial) {
        if (!co_await accepted.stream.read(input, first_read_size)) co_return false;
        header = parse_proxy_header(input.text());
    }
    input.consume(header.size);
    accepted.peer = header.client.value_or(accepted.peer);
    co_return header.state == ProxyHeader::State::whole;
}

/// Whoever has typed `http://` for this port is told so.
Task<bool> shake_hands(net::Stream& stream, net::Buffer& input, const Site& site) {
    const Duration timeout = site.config.clients.head_timeout;
    stream.expire_after(timeout);
    if (input.empty() && !co_await stream.read(input, first_read_size)) co_return false;
    if (!http::is_alnum(input.text().front()))
        co_return co_await stream.secure(site.tls->accept(), input.text(), timeout);

    const net::Output refusal{
        "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n",
        "This port speaks TLS: use https://\n"};
    co_await stream.write(refusal, timeout);
    co_return false;
}

}  // namespace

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
    std::vector<net::Accepted> queued = listener_.close();
    for (Session& session : sessions_) session.wind_down();

    // These have connected, and may have sent their requests. They are the last, so the limit gives way.
    if (next_) queued.push_back(take_next());
    connections_ += queued.size();
    for (net::Accepted& accepted : queued) loop_.spawn(serve(std::move(accepted)));
}

Task<> Server::accept() {
    for (;;) {
        std::optional<net::Accepted> accepted = co_await listener_.accept();
        if (!accepted) co_return;
        next_.emplace(std::move(*accepted));
        // At the limit this client waits here, and the rest in the kernel's backlog.
        while (next_ && !count_connection()) co_await loop_.sleep(net::Loop::sweep_period);
        if (next_) loop_.spawn(serve(take_next()));
    }
}

bool Server::count_connection() {
    std::size_t open = connections_;
    while (winding_down_ || open < site_->config.clients.max_connections) {
        if (connections_.compare_exchange_weak(open, open + 1)) return true;
    }
    return false;
}

net::Accepted Server::take_next() {
    net::Accepted accepted = std::move(next_.value());
    next_.reset();
    return accepted;
}

/// Its frame is most of what an idle connection costs.
Task<> Server::serve(net::Accepted accepted) {
    const SiteRef site = site_;
    net::Buffer input;
    policy::Peer peer;
    const bool greeted = co_await greet(accepted, *site, input, peer);
    if (greeted && peer.http2) {
        const auto session = std::make_unique<Http2Session>(loop_, std::move(accepted.stream), peer, handler_,
                                                            site->config.clients);
        co_await run(*session);
    } else if (greeted) {
        Http1Session session(std::move(accepted.stream), std::move(input), peer, handler_,
                             site->config.clients);
        co_await run(session);
    }
    --connections_;
}

/// Learns who the peer is and what it speaks. `input` gets what has been read of that.
Task<bool> Server::greet(net::Accepted& accepted, const Site& site, net::Buffer& input,
                         policy::Peer& peer) const {
    const config::Clients& limits = site.config.clients;
    // The header is demanded, not guessed at: a balancer that sent none would let its clients send their own.
    if (limits.proxy_protocol && kind_ != Kind::admin && is_trusted(accepted.peer, site.config)) {
        if (!co_await read_proxy_header(accepted, input, limits.head_timeout)) co_return false;
    }
    peer = {net::to_text(accepted.peer), is_trusted(accepted.peer, site.config), kind_ == Kind::tls};
    if (!peer.secure) co_return true;

    const bool secured = co_await shake_hands(accepted.stream, input, site);
    input = {};
    peer.http2 = accepted.stream.protocol() == "h2";
    co_return secured;
}

Task<> Server::run(Session& session) {
    sessions_.push_back(session);
    if (winding_down_) session.wind_down();
    return session.run();
}

}  // namespace levee::server
