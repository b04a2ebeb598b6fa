#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "cache/cache.hpp"
#include "redis/monitor.hpp"

/// Unsafe methods come by the thousand a second, so what they outdate is deleted and announced, and goes to
/// the purge log only when that fails.
namespace levee::cache {

/// Drops these keys from this process and from Redis, and then tells the other proxies, without waiting for
/// them.
Task<> invalidate(Worker& worker, std::vector<std::string> keys);

/// Hears what the other proxies invalidate. It all runs on the monitors' loop.
class Invalidations {
public:
    Invalidations(Cache& cache, net::Loop& loop) : cache_(cache), loop_(loop) {}

    redis::Subscription subscription();

private:
    struct Drop {
        Duration when;
        ring::Position place;
        fleet::Subject subject;
    };

    void remember(std::string_view key);
    void repeat_drops_at(const redis::Node& master);
    void receive(std::string_view message);
    void note_subscribed(const redis::Node& node);

    Cache& cache_;
    net::Loop& loop_;
    std::map<const redis::Node*, Duration> heard_again_;
    std::array<std::uint64_t, 64> recent_{};  ///< A message comes through several nodes.
    std::size_t received_ = 0;
    std::deque<Drop> drops_;  ///< The fleet's latest, in a cluster.
    net::Dice dice_;
};

}  // namespace levee::cache
