#pragma once

#include <optional>
#include <vector>

#include "fleet/cluster_map.hpp"
#include "fleet/heartbeats.hpp"
#include "fleet/migration.hpp"
#include "fleet/repairs.hpp"
#include "fleet/ring_keeper.hpp"

namespace levee::fleet {

/// This proxy as one of a fleet: all that it does to agree with the others. It runs on one loop.
class Member {
public:
    /// `subscriptions` are what the layers above listen for on every node.
    Member(Base base, const config::Config& config, Purges& purges, Filters& filters,
           std::vector<redis::Subscription> subscriptions);

    /// Until the ring is known, and each node has answered or failed.
    Task<> join();

    Heartbeats heartbeats;
    RingKeeper keeper;
    std::optional<ClusterMap> cluster;
    Migration migration;
    Repairs repairs;

private:
    std::vector<redis::Subscription> with_own(std::vector<redis::Subscription> subscriptions);
    void follow_layout();

    const Base base_;
    Purges& purges_;
    redis::Monitors monitors_;
};

}  // namespace levee::fleet
