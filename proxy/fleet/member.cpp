#include "fleet/member.hpp"

namespace levee::fleet {

Member::Member(Base base, const config::Config& config, Purges& purges, Filters& filters,
               std::vector<redis::Subscription> subscriptions)
    : heartbeats(purges, base, !config.etcd.endpoints.empty()),
      keeper(base, config, [this] { follow_layout(); }),
      migration(base, config, keeper, heartbeats, purges.log(), filters),
      repairs(base, config.resharding),
      base_(base),
      purges_(purges),
      monitors_(base.loop, with_own(std::move(subscriptions))) {
    if (!config.redis.cluster.empty()) cluster.emplace(base, [this] { follow_layout(); });
}

std::vector<redis::Subscription> Member::with_own(std::vector<redis::Subscription> subscriptions) {
    redis::Subscription own = heartbeats.subscription();
    own.subscribed = [this, wake = own.subscribed](redis::Node& node) {
        wake(node);
        if (node.probed) repairs.node_returned(node);
    };
    subscriptions.push_back(std::move(own));
    return subscriptions;
}

void Member::follow_layout() {
    monitors_.watch(base_.shared.layout().nodes());
    heartbeats.follow_layout();
}

Task<> Member::join() {
    if (cluster) {
        co_await cluster->start();
    } else {
        co_await keeper.start();
    }
    base_.loop.spawn(migration.run());
    base_.loop.spawn(purges_.pay_debts(base_));
    // Under a stream of purges, the clocks may never be level.
    const Duration give_up = base_.loop.uptime() + 4 * base_.shared.topology.settings.timeout;
    while (!heartbeats.settled() && base_.loop.uptime() < give_up) co_await base_.loop.sleep(Duration(2));
}

}  // namespace levee::fleet
