#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "kit/redis.hpp"

namespace kit {

/// A real Redis Cluster: three masters with a third of the slots each, and a replica of the first.
class Cluster {
public:
    static constexpr std::size_t masters = 3;
    static constexpr std::size_t replica = 3;

    Cluster();

    Redis& operator[](std::size_t index) { return servers_.at(index); }

    /// The `redis` section of a proxy's configuration, with this member as its only seed.
    std::string settings(std::size_t seed = 0) const;

    /// Counts every copy on the masters.
    void await_entries(std::size_t count) const;

    // The steps that take a slot from the first master to the second, as redis-cli takes them.
    void open_move(std::size_t slot) const;
    void move_keys(std::size_t slot) const;
    void close_move(std::size_t slot) const;

    /// Kills the first master once its replica has all its data.
    void kill_master();
    void promote_replica() const;

private:
    std::deque<Port> buses_;
    std::deque<Redis> servers_;
    Arguments ids_;
};

}  // namespace kit
