#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "redis/client.hpp"
#include "store/layout.hpp"

namespace levee::store {

/// The process's Redis nodes, the layout in force, and the names of keys. Any thread may use it.
class Topology {
public:
    Topology(const config::Config& config, std::vector<redis::Script> scripts);

    std::shared_ptr<const Layout> layout() const;

    /// Fills in the numbers of copies.
    void set_layout(Layout layout);

    /// Changes with the layout, and is cheaper to read.
    std::uint64_t generation() const { return generation_; }

    /// Whether there is a shared tier at all.
    bool in_use() const { return in_use_; }

    std::shared_ptr<const Placement> ring_of(const std::vector<config::RedisNode>& members);

    /// The names carry the position, and the same hash tag, so that a script can use all three.
    std::string entries_key(ring::Position position, const Holder& at) const {
        return key_name('c', position, at);
    }
    std::string leases_key(ring::Position position, const Holder& at) const {
        return key_name('l', position, at);
    }
    std::string tombstone_key(ring::Position position, const Holder& at) const {
        return key_name('t', position, at);
    }
    std::string entries_pattern() const { return settings.key_namespace + ":c:*"; }
    static std::optional<ring::Position> position_in(std::string_view key_name);

    const config::Redis& settings;
    const std::size_t hot_copies;
    redis::Nodes nodes;

    // While switching: the reads of moved keys that found something, and those that only an old holder did.
    std::atomic<std::uint64_t> moved_reads = 0;
    std::atomic<std::uint64_t> fallback_reads = 0;

private:
    std::string key_name(char kind, ring::Position position, const Holder& at) const;

    mutable std::mutex mutex_;
    std::shared_ptr<const Layout> layout_;
    std::atomic<std::uint64_t> generation_ = 0;
    std::atomic<bool> in_use_ = false;
};

}  // namespace levee::store
