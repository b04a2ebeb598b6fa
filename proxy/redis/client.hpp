#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "net/registry.hpp"
#include "redis/connection.hpp"

namespace levee::redis {

/// The nodes of one ring or cluster, and what they have in common.
class Nodes {
public:
    /// Throws std::runtime_error if the TLS files cannot be used.
    Nodes(const config::Redis& settings, std::vector<Script> scripts);

    Node& get(config::RedisNode config) {
        config.weight = 1;  // That is the ring's business: the server is the same.
        return registry_.get(config, settings_, scripts_, tls_);
    }

    /// A member of a cluster, as another has named it. It takes the other's credentials, and its host if the
    /// name has none.
    Node& peer_of(const Node& other, std::string_view host, std::uint16_t port);

    bool is_cluster() const { return !settings_.cluster.empty(); }

    /// A cluster has said that a slot is elsewhere now.
    std::atomic<bool> slot_moved = false;

private:
    const config::Redis& settings_;
    const std::vector<Script> scripts_;
    const net::TlsClient tls_;
    net::Registry<Node> registry_;
};

/// One loop's connections. In a cluster they follow MOVED, ASK and TRYAGAIN by themselves.
class Client {
public:
    Client(net::Loop& loop, Nodes& nodes) : loop_(loop), nodes_(nodes) {}

    Connection& operator[](Node& node);

    /// Closes the idle connections to nodes that nobody monitors any more.
    void close_retired();

private:
    bool redirect(Node& from, std::string_view error, const Connection::Sent& sent);
    Task<> send_again_soon(Node& node, Connection::Sent sent);

    net::Loop& loop_;
    Nodes& nodes_;
    std::vector<std::unique_ptr<Connection>> connections_;
};

}  // namespace levee::redis
