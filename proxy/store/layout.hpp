#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "http/names.hpp"
#include "store/placement.hpp"

namespace levee::store {

LEVEE_NAMED_ENUM(RingState, active, syncing, switching)

/// Where keys are read and written, in one version of the ring. It is immutable.
struct Layout {
    std::uint64_t lineage = 0;  ///< Tells one etcd's versions from another's. 0 if they are not etcd's.
    std::uint64_t version = 0;
    RingState state = RingState::active;
    std::shared_ptr<const Placement> current;
    std::shared_ptr<const Placement> next;  ///< During a change.
    std::size_t copies = 1;
    std::size_t hot_copies = 1;

    /// All that are up, under both placements. The first takes the key's leases.
    Holders writers(ring::Position position, bool hot) const;

    /// While switching, the new holders and then the old; otherwise the current ones.
    Holders readers(ring::Position position, bool hot) const;

    /// The writers, if the change under way gives the key to any node. Otherwise none.
    Holders movers(ring::Position position) const;

    /// Those that would be writers if every node were up.
    Holders rightful(ring::Position position, bool hot) const;

    /// Whether it is read first from another node than the one that takes its leases.
    bool is_switching(ring::Position position) const;

    /// Those of the current placement, and then those that join.
    std::vector<redis::Node*> nodes() const;

    /// Those of each placement that has any.
    std::vector<std::vector<LogSite>> logs() const;

    bool has_logs() const { return !current->logs().empty(); }
};

/// Those of both, in order.
std::vector<ring::Position> boundaries_of(const Placement& one, const Placement& other);

}  // namespace levee::store
