#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "http/body.hpp"
#include "http/message.hpp"
#include "net/histogram.hpp"
#include "net/stream.hpp"
#include "origin/origin.hpp"

namespace levee::origin {

/// A connection to one server, with the buffers that its calls reuse.
struct Connection {
    Connection(net::Loop& loop, std::size_t server_index) : stream(loop), server(server_index) {}

    net::Stream stream;
    const std::size_t server;
    net::Buffer input;
    std::string head;  ///< What `response` refers to.
    http::Response response;
    http::BodyDecoder body;
    bool reused = false;
    Duration idle_since{};
};

struct Stats {
    net::Counter requests;
    net::Histogram waits;  ///< For a head.
};

/// One worker's connections to an origin.
class Pool {
public:
    Pool(net::Loop& loop, Origin& origin, Stats* stats = nullptr);

    /// An idle connection to the least busy server, if there is one. A request that cannot be repeated gets
    /// none that the server may be about to close.
    std::unique_ptr<Connection> reuse(bool repeatable);

    /// A new connection to the least busy server that takes it, if any does.
    Task<std::unique_ptr<Connection>> connect();

    /// Every connection comes back here, to be kept or closed.
    void release(std::unique_ptr<Connection> connection, bool reusable);

    Origin& origin() const { return origin_; }
    Stats* stats() const { return stats_; }

    /// It is asked last for a while.
    void shun(std::size_t server);

private:
    struct Lane {
        std::deque<std::unique_ptr<Connection>> idle;  ///< Oldest first.
        std::size_t busy = 0;
        Duration shunned_until{};
    };

    std::size_t least_busy() const;
    Task<> close_idle_connections();

    net::Loop& loop_;
    Origin& origin_;
    Stats* stats_;
    std::deque<Lane> lanes_;
    std::size_t turn_ = 0;
};

}  // namespace levee::origin
