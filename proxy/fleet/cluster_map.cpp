#include "fleet/cluster_map.hpp"

#include "ring/slots.hpp"

namespace levee::fleet {

using redis::Node;

ClusterMap::ClusterMap(Base base, std::function<void()> changed)
    : base_(base), changed_(std::move(changed)) {}

Task<> ClusterMap::start() {
    adopt(std::vector<Node*>(ring::slot_count));
    co_await read();
    base_.loop.spawn(follow());
}

Task<> ClusterMap::follow() {
    store::Topology& topology = base_.shared.topology;
    for (Duration last_read = base_.loop.uptime();;) {
        co_await base_.loop.sleep(net::Loop::sweep_period);
        if (!topology.nodes.slot_moved.exchange(false) &&
            base_.loop.uptime() - last_read < topology.settings.probe_every)
            continue;
        co_await read();
        last_read = base_.loop.uptime();
    }
}

Task<> ClusterMap::read() {
    redis::Nodes& nodes = base_.shared.topology.nodes;
    // A different master each time, in case one of them is cut off from the rest.
    std::vector<Node*> asked = base_.shared.layout().nodes();
    std::erase_if(asked, std::not_fn(&Node::up));
    if (!asked.empty()) std::swap(asked.front(), asked[base_.dice.roll() % asked.size()]);
    asked.insert(asked.end(), replicas_.begin(), replicas_.end());
    for (const config::RedisNode& seed : base_.shared.topology.settings.cluster)
        asked.push_back(&nodes.get(seed));

    std::string why;
    for (Node* node : asked) {
        const redis::Reply ranges = co_await base_.shared.connections[*node].send("CLUSTER", "SLOTS");
        if (ranges.size() == 0) {
            why = !ranges.answered()  ? node->reachable.why()
                  : ranges.is_error() ? std::string(ranges.text())
                                      : "no slot is served";
            continue;
        }
        const auto named = [&](redis::Value member) {
            return &nodes.peer_of(*node, member[0].text(), static_cast<std::uint16_t>(member[1].number()));
        };
        std::vector<Node*> masters(ring::slot_count);
        replicas_.clear();
        for (std::size_t index = 0; index < ranges.size(); ++index) {
            const redis::Value range = ranges[index];
            const std::int64_t last = std::min<std::int64_t>(range[1].number(), ring::slot_count - 1);
            const std::int64_t first =
                std::clamp<std::int64_t>(range[0].number(), 0, std::max<std::int64_t>(last, 0));
            std::fill(masters.begin() + first, masters.begin() + std::max(last + 1, first), named(range[2]));
            if (range.size() > 3 && !std::ranges::contains(replicas_, named(range[3])))
                replicas_.push_back(named(range[3]));
        }
        health.recover();
        if (masters != masters_) adopt(std::move(masters));
        co_return;
    }
    health.fail(why);
}

void ClusterMap::adopt(std::vector<Node*> masters) {
    store::Topology& topology = base_.shared.topology;
    masters_ = std::move(masters);
    topology.set_layout(
        {.version = 1, .current = std::make_shared<store::ClusterPlacement>(masters_, topology.hot_copies)});
    changed_();
}

}  // namespace levee::fleet
