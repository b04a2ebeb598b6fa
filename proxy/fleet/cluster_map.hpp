#pragma once

#include <functional>
#include <vector>

#include "fleet/base.hpp"
#include "net/health.hpp"

namespace levee::fleet {

/// Keeps the layout in step with a Redis Cluster's slot map, which any of its nodes can tell. It runs on one
/// loop.
class ClusterMap {
public:
    /// `changed` is called after each new layout.
    ClusterMap(Base base, std::function<void()> changed);

    /// Until the map has been read once, or no seed has answered.
    Task<> start();

    net::Health health{"the cluster's slot map", "cannot be read", "can be read"};

private:
    Task<> follow();
    Task<> read();
    void adopt(std::vector<redis::Node*> masters);

    const Base base_;
    const std::function<void()> changed_;
    std::vector<redis::Node*> masters_;
    std::vector<redis::Node*> replicas_;
};

}  // namespace levee::fleet
