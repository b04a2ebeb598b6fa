#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "store/layout.hpp"

namespace levee::fleet {

/// The ring, as the fleet agrees on it. In etcd it is JSON.
struct RingDocument {
    static constexpr int format = 1;

    std::uint64_t lineage = 0;  ///< Drawn when the ring was first put in etcd.
    std::uint64_t version = 1;
    store::RingState state = store::RingState::active;
    std::vector<config::RedisNode> nodes;
    std::vector<config::RedisNode> next;  ///< During a change.

    /// While switching, the epoch of each filled node's purge log. Another means that it has lost its data.
    std::map<std::string, std::uint64_t> epochs;

    std::string last_change;  ///< How it ended.

    // Each of these is the next version.
    RingDocument changing_to(std::vector<config::RedisNode> wanted) const;
    RingDocument reloaded(std::vector<config::RedisNode> wanted) const;  ///< Without etcd, nothing is copied.
    RingDocument switching() const;
    RingDocument completed() const;
    RingDocument rolled_back(std::string_view why) const;

    std::string encode() const;

    /// Nothing if it is damaged, or of a later format.
    static std::optional<RingDocument> decode(std::string_view text);

    bool operator==(const RingDocument&) const = default;
};

/// The share of the keys that a change between these rings is expected to give to another server.
double moved_share(const std::vector<config::RedisNode>& from, const std::vector<config::RedisNode>& to);

}  // namespace levee::fleet
