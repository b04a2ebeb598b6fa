#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "redis/node.hpp"
#include "ring/ring.hpp"

namespace levee::store {

/// A URL has one place for all its schemes and variants, so that one command can drop them.
inline ring::Position place_of(std::string_view key) {
    return ring::position_of(key.substr(key.find(':') + 1));
}

/// The Redis nodes, which of them hold a key, and under what names.
class Placement {
public:
    Placement(const config::Config& config, const std::vector<redis::Script>& scripts);

    /// The nodes that are up and hold a key, its owner first.
    ring::Owners nodes_for(ring::Position position, bool hot) const;

    /// How many nodes hold a key that is not hot.
    std::size_t copies() const { return settings_.copies; }
    std::size_t hot_copies() const { return std::min(hot_copies_, nodes_.size()); }

    /// The names carry the position, in braces, so that a script can use all three.
    std::string entries_key(ring::Position position) const { return key_name('c', position); }
    std::string leases_key(ring::Position position) const { return key_name('l', position); }
    std::string tombstone_key(ring::Position position) const { return key_name('t', position); }

    std::string entries_pattern() const { return settings_.key_namespace + ":c:*"; }

    const config::Redis& settings() const { return settings_; }
    const ring::Ring& ring() const { return ring_; }
    std::deque<redis::Node>& nodes() { return nodes_; }
    const std::deque<redis::Node>& nodes() const { return nodes_; }

private:
    std::string key_name(char kind, ring::Position position) const;

    const config::Redis& settings_;
    const std::size_t hot_copies_;
    const ring::Ring ring_;
    std::deque<redis::Node> nodes_;
};

}  // namespace levee::store
