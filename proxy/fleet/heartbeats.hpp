#pragma once

#include <cstddef>
#include <map>

#include "fleet/purges.hpp"
#include "redis/monitor.hpp"

namespace levee::fleet {

/// Keeps this proxy in touch with the purge logs: a beat to each now and then, and at once when it has
/// something new. The beats also carry the version of the ring. It all runs on one loop.
class Heartbeats {
public:
    Heartbeats(Purges& purges, Base base, bool ring_is_shared)
        : purges_(purges), base_(base), ring_is_shared_(ring_is_shared) {}

    redis::Subscription subscription();

    /// After each new layout.
    void follow_layout();

    /// Whether every log has answered or failed, and those that answered have level clocks.
    bool settled() const;

    /// Forgets what the logs have said of the fleet, and asks them again.
    void beat_now();

    /// Whether every proxy that has not lapsed goes by this one's version of the ring.
    bool fleet_agrees() const;

    /// Whether the fleet has gone so far ahead that it may purge where this proxy does not look.
    bool left_behind() const;

    /// 0 until the log has answered.
    std::uint64_t epoch_of(const store::LogSite& site) const;

    /// For a proxy that serves no more.
    Task<> leave();

private:
    struct Pulse {
        explicit Pulse(net::Loop& loop) : due(loop) {}

        store::LogSite site;
        net::Signal due;
        bool wanted = true;
        bool tried = false;
        bool answered = false;
        std::optional<RingVersions> versions;
    };

    Task<> keep_beating(Pulse& pulse);
    Task<bool> beat(Pulse& pulse);
    void wake_at(const redis::Node* node);
    bool is_ahead(const RingVersions& versions) const;
    bool is_in_use(const redis::Node& node) const;

    Purges& purges_;
    const Base base_;
    const bool ring_is_shared_;
    std::map<std::size_t, Pulse> pulses_;
    std::uint64_t round_ = 0;
    net::Health health_{"this proxy", "is out of touch with the purge log", "is in touch with the purge log"};
};

}  // namespace levee::fleet
