#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "redis/node.hpp"
#include "ring/ring.hpp"

namespace levee::store {

/// A URL has one place for all its schemes and variants, so that one command can drop them.
inline ring::Position place_of(std::string_view key) {
    return ring::position_of(key.substr(key.find(':') + 1));
}

/// Where one copy of a key is.
struct Holder {
    redis::Node* node = nullptr;
    std::string_view tag;   ///< In a cluster, what puts the copy in its slot.
    bool extra = false;     ///< It has a copy only while the key is hot.
    bool fallback = false;  ///< It is about to lose the key, and is asked last.

    bool is_up() const { return node != nullptr && node->up(); }
    /// What its entries must have been written under. In a cluster they move between servers, so nothing.
    std::uint64_t run() const { return tag.empty() ? node->run.load() : 0; }

    bool operator==(const Holder& other) const { return node == other.node && tag == other.tag; }
};

using Holders = boost::container::small_vector<Holder, 6>;

/// Where one purge log is. Its id stays the same while it moves within a cluster.
struct LogSite : Holder {
    std::size_t id = 0;
};

/// Which nodes hold which keys: by a ring of independent nodes, or by a cluster's slots.
class Placement {
public:
    virtual ~Placement() = default;

    /// The first places for a key, its owner's first, whether their nodes are up or not.
    virtual Holders candidates(ring::Position position, std::size_t count) const = 0;

    /// The first that are up. Those after the first `copies` are extra.
    Holders holders(ring::Position position, std::size_t count, std::size_t copies) const;

    virtual std::vector<LogSite> logs() const = 0;

    /// The share of the keys that each node owns.
    const std::vector<double>& shares() const { return shares_; }

    /// The positions up to and including which a range has the same holders. None for a cluster.
    virtual std::vector<ring::Position> boundaries() const { return {}; }

    const std::vector<redis::Node*>& nodes() const { return nodes_; }

protected:
    std::vector<redis::Node*> nodes_;
    std::vector<double> shares_;
};

class RingPlacement final : public Placement {
public:
    RingPlacement(std::vector<redis::Node*> nodes, const std::vector<config::RedisNode>& members);

    Holders candidates(ring::Position position, std::size_t count) const override;
    std::vector<LogSite> logs() const override;
    std::vector<ring::Position> boundaries() const override { return ring_.boundaries(); }

private:
    const ring::Ring ring_;
};

/// A key's copies, and the three purge logs, are in slots that lie evenly apart, and so as a rule on
/// different masters. They do not depend on the map, so every proxy finds them while slots move.
class ClusterPlacement final : public Placement {
public:
    /// `masters` has a node for each slot, or none where a slot is not served.
    ClusterPlacement(std::vector<redis::Node*> masters, std::size_t most_copies);

    Holders candidates(ring::Position position, std::size_t count) const override;
    std::vector<LogSite> logs() const override;

private:
    const std::vector<redis::Node*> masters_;
    const std::size_t places_;
};

}  // namespace levee::store
