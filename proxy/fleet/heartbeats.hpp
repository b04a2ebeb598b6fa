#pragma once

#include <cstddef>
#include <deque>

#include "fleet/purges.hpp"
#include "redis/monitor.hpp"

namespace levee::fleet {

/// Keeps this proxy in touch with the purge logs: a beat to each node now and then, and at once when it has
/// something new. It all runs on one loop.
class Heartbeats {
public:
    Heartbeats(Purges& purges, Base base);

    /// For that node's monitor.
    redis::Subscription subscription(std::size_t node);

    /// Whether every node has answered or failed, and those that answered have level clocks.
    bool settled() const;

    /// For a proxy that serves no more.
    Task<> leave();

private:
    struct Pulse {
        explicit Pulse(net::Loop& loop) : due(loop) {}

        net::Signal due;
        bool tried = false;
        bool answered = false;
    };

    Task<> keep_beating(std::size_t node);
    Task<bool> beat(std::size_t node);

    Purges& purges_;
    const Base base_;
    std::deque<Pulse> pulses_;
    net::Health health_;
    bool left_ = false;
};

}  // namespace levee::fleet
