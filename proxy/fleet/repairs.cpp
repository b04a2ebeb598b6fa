#include "fleet/repairs.hpp"

#include <fmt/core.h>

#include "net/log.hpp"

namespace levee::fleet {

std::string Repairs::start() {
    const store::Topology& topology = base_.shared.topology;
    if (topology.nodes.is_cluster())
        return "Redis Cluster replicates by itself, so there is nothing to repair";
    if (!topology.in_use()) return "there are no Redis nodes";
    if (running_) return "a repair is running already";
    base_.loop.spawn(repair(nullptr));
    return {};
}

void Repairs::node_returned(redis::Node& node) {
    const store::Topology& topology = base_.shared.topology;
    if (!topology.nodes.is_cluster() && topology.settings.copies > 1)
        base_.loop.spawn(claim_and_repair(node));
}

/// Every proxy sees the node return, and one of them repairs it.
Task<> Repairs::claim_and_repair(redis::Node& node) {
    const config::Redis& redis = base_.shared.topology.settings;
    // By then the others write to it again.
    co_await base_.loop.sleep(redis.probe_every + redis.timeout / 2);
    const Duration claim = 3 * redis.probe_every;
    const redis::Reply reply = co_await base_.shared.connections[node].send(
        "SET", redis.key_namespace + ":repairing", "", "NX", "PX", claim.count());
    if (reply.text() != "OK") co_return;
    while (running_) co_await base_.loop.sleep(net::Loop::sweep_period);
    co_await repair(&node);
}

Task<> Repairs::repair(const redis::Node* only) {
    running_ = true;
    progress_ = {};
    error_.clear();
    const std::shared_ptr<const store::Layout> layout = base_.shared.topology.layout();
    const Sharing sharing{
        .boundaries = layout->current->boundaries(),
        .holders =
            [&](ring::Position position) {
                store::Holders holders = layout->current->holders(position, layout->copies, layout->copies);
                const bool concerned =
                    only == nullptr || std::ranges::contains(holders, only, &store::Holder::node);
                return concerned ? holders : store::Holders();
            },
        .keys_a_second = settings_.copy_rate,
        .still_wanted = [&] { return base_.shared.layout().current == layout->current; }};
    const bool finished = co_await reconcile(base_, sharing, progress_);
    if (!finished) error_ = "a node failed, or the ring changed";
    log::info(fmt::format("repair copied {} keys{}", progress_.keys_copied,
                          finished ? "" : ", and stopped: " + error_));
    running_ = false;
}

}  // namespace levee::fleet
