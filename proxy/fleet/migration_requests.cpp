#include <fmt/core.h>

#include "fleet/log_copy.hpp"
#include "fleet/migration.hpp"
#include "store/upkeep.hpp"

// How ring changes begin, and how the operator ends them.
namespace levee::fleet {
namespace {

using config::RedisNode;
using store::RingState;
using Refusal = Migration::Refusal;

Task<> unlink(redis::Connection& connection, std::string key_name) {
    co_await connection.send("UNLINK", key_name);
}

void keep_passwords(std::vector<RedisNode>& nodes, const std::vector<RedisNode>& members) {
    for (RedisNode& node : nodes) {
        for (const RedisNode& member : members) {
            if (node.name != member.name || node.url() != member.url() || !node.password.empty()) continue;
            node.password = member.password;
        }
    }
}

}  // namespace

/// Checks that the node works, and clears what an earlier life in this ring left on it: those entries have
/// missed invalidations since.
Task<std::optional<Refusal>> Migration::prepare(const RedisNode& joiner, bool dry_run) {
    redis::Node& node = base_.shared.topology.nodes.get(joiner);
    const std::vector<redis::Node*> members = base_.shared.layout().nodes();
    if (std::ranges::contains(members, &node)) co_return std::nullopt;

    const std::optional<std::size_t> users = co_await log_.count_roster(base_, node);
    if (!users) {
        const std::string why = node.reachable.good() ? node.obedient.why() : node.reachable.why();
        Refusal refusal{409, fmt::format("node {} cannot be used: {}", joiner.name, why)};
        co_return refusal;
    }
    node.reachable.recover();
    if (*users > 0 || dry_run) co_return std::nullopt;
    std::function<Task<>(std::string)> clear = [&](std::string key_name) {
        return unlink(base_.shared.connections[node], std::move(key_name));
    };
    co_await store::scan(base_.loop, base_.shared, node, std::move(clear));
    co_return std::nullopt;
}

Task<std::optional<Refusal>> Migration::begin(std::vector<RedisNode> nodes, bool dry_run) {
    const RingDocument document = keeper_.document();
    keep_passwords(nodes, keeper_.passwords().reveal(document.nodes));
    std::vector<RedisNode> hidden = keeper_.passwords().hide(std::move(nodes));
    // As every proxy will reach them: one without a password takes the file's.
    nodes = keeper_.passwords().reveal(hidden);
    std::optional<Refusal> refusal;
    if (base_.shared.topology.nodes.is_cluster()) {
        refusal = {409, "Redis Cluster moves its own slots: change it with redis-cli --cluster"};
    } else if (nodes.empty()) {
        refusal = {400, "a ring needs at least one node"};
    } else if (keeper_.etcd() == nullptr && !dry_run) {
        refusal = {409,
                   "there is no etcd to agree in: change redis.nodes in each proxy's file, and reload them"};
    } else if (document.state != RingState::active) {
        refusal = {
            409, fmt::format("another change is {}: wait for it, or roll it back", name_of(document.state))};
    } else if (std::ranges::is_permutation(hidden, document.nodes)) {
        refusal = {409, "these are the ring's nodes already"};
    }
    for (const RedisNode& node : nodes) {
        if (!refusal) refusal = co_await prepare(node, dry_run);
    }
    if (refusal || dry_run) co_return refusal;
    co_return co_await ask_for(document.changing_to(std::move(hidden)));
}

Task<std::optional<Refusal>> Migration::roll_back() {
    const RingDocument& document = keeper_.document();
    std::optional<Refusal> refusal;
    if (document.state == RingState::active) {
        refusal = {409, "no change is under way"};
    } else if (keeper_.etcd() == nullptr) {
        refusal = {
            409, "there is no etcd to agree in: put redis.nodes back in each proxy's file, and reload them"};
    }
    if (refusal) co_return refusal;
    co_return co_await ask_for(document.rolled_back("on command"));
}

Task<std::optional<Refusal>> Migration::ask_for(RingDocument next) {
    std::optional<Refusal> refusal;
    if (co_await keeper_.advance(std::move(next))) co_return refusal;
    const std::string trouble = keeper_.trouble();
    refusal = trouble.empty() ? Refusal{409, "the ring has just changed: look again"}
                              : Refusal{503, "etcd: " + trouble};
    co_return refusal;
}

Task<> Migration::switch_to(std::vector<RedisNode> nodes) {
    for (const RedisNode& node : nodes) co_await prepare(node, false);
    RingDocument next = keeper_.document().reloaded(std::move(nodes));
    const std::uint64_t version = next.version;
    co_await keeper_.advance(std::move(next));
    if (keeper_.document().state == RingState::switching) base_.loop.spawn(finish_switch(version));
}

Task<> Migration::finish_switch(std::uint64_t version) {
    report_ = {.doing = "reading from the new nodes, and falling back to the old"};
    co_await base_.loop.sleep(config_.resharding.fallback_for);
    // By now the other proxies have reloaded too, so no purge goes to the old ring alone.
    const std::shared_ptr<const store::Layout> layout = base_.shared.topology.layout();
    if (layout->version != version) co_return;
    co_await copy_logs(base_, log_, *layout);
    co_await filters_.hand_over(base_);
    RingDocument done = keeper_.document().completed();
    if (keeper_.document().version == version) co_await keeper_.advance(std::move(done));
}

}  // namespace levee::fleet
