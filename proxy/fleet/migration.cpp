#include "fleet/migration.hpp"

#include <fmt/core.h>

#include "fleet/etcd.hpp"
#include "fleet/log_copy.hpp"
#include "store/upkeep.hpp"

namespace levee::fleet {
namespace {

using namespace std::chrono_literals;
using store::RingState;

constexpr Duration step = 100ms;
constexpr Duration renew_every = 400ms;

/// Fewer reads than this say too little to roll back for.
constexpr std::uint64_t reads_to_judge = 200;

/// Fills go on during a copy, so a check may find a few keys on their way. A node that loses more is too
/// small.
constexpr double tolerance = 0.01;
constexpr std::uint64_t tolerated_keys = 10;
constexpr int max_passes = 4;

/// Whether invalidations have been reaching this server's copy of the key, under whichever name.
bool is_kept_current(const store::Layout& layout, const redis::Node& node, std::string_view key_name) {
    const std::optional<ring::Position> position = store::Topology::position_in(key_name);
    return !position ||
           std::ranges::any_of(layout.current->holders(*position, layout.hot_copies, layout.copies),
                               [&](const store::Holder& holder) { return holder.run() == node.run; });
}

Task<> clear_stray(Base base, const store::Layout& layout, redis::Node& node, std::string key_name) {
    const bool stays = is_kept_current(layout, node, key_name);
    if (!stays) co_await base.shared.connections[node].send("UNLINK", key_name);
}

/// An earlier change leaves copies where invalidations no longer go. This one may hand those keys back.
Task<> clear_strays(Base base, const store::Layout& layout) {
    for (redis::Node* node : layout.next->nodes()) {
        std::function<Task<>(std::string)> clear = [&](std::string key_name) {
            return clear_stray(base, layout, *node, std::move(key_name));
        };
        if (node->up()) co_await store::scan(base.loop, base.shared, *node, std::move(clear));
    }
}

}  // namespace

Task<> Migration::run() {
    bool trying = false;
    for (;;) {
        co_await base_.loop.sleep(step);
        if (keeper_.document().state != RingState::switching) at_start_ = judged_ = reads();
        if (keeper_.etcd() == nullptr) continue;
        if (heartbeats_.left_behind() && keeper_.trouble().empty()) {
            // If this is etcd's latest version all the same, etcd has come back from an old backup.
            RingDocument same = keeper_.document();
            ++same.version;
            co_await keeper_.advance(std::move(same));
        }
        if (keeper_.document().state == RingState::active) continue;
        if (!std::exchange(trying, true)) base_.loop.spawn(try_to_drive(trying));
        co_await judge_fallbacks();
    }
}

Migration::Reads Migration::reads() const {
    return {base_.shared.topology.moved_reads, base_.shared.topology.fallback_reads};
}

double Migration::fallback_share() const {
    const Reads now = reads();
    return static_cast<double>(now.fallback - at_start_.fallback) /
           static_cast<double>(std::max<std::uint64_t>(now.moved - at_start_.moved, 1));
}

Task<> Migration::judge_fallbacks() {
    const Reads now = reads();
    if (now.moved - judged_.moved < reads_to_judge) co_return;
    const double share =
        static_cast<double>(now.fallback - judged_.fallback) / static_cast<double>(now.moved - judged_.moved);
    judged_ = now;
    if (share <= config_.resharding.max_fallback) co_return;
    RingDocument back = keeper_.document().rolled_back(
        fmt::format("{:.0f}% of the reads of moved keys fell back to their old nodes", 100 * share));
    co_await keeper_.advance(std::move(back));
}

Task<> Migration::try_to_drive(bool& trying) {
    Etcd& etcd = *keeper_.etcd();
    const std::optional<Etcd::Value> driver = co_await etcd.get(keeper_.etcd_key("driver"));
    std::int64_t lease = 0;
    if (driver && driver->revision == 0) lease = co_await etcd.grant(config_.etcd.lease);
    if (lease != 0) driving_ = co_await etcd.replace(keeper_.etcd_key("driver"), 0, "", lease);
    if (driving_) {
        report_ = {};
        Task<> holding = hold_lease(lease);
        holding.start();
        while (driving_ && keeper_.document().state != RingState::active) {
            driven_version_ = keeper_.document().version;
            if (keeper_.document().state == RingState::syncing) {
                co_await drive_syncing();
            } else {
                co_await drive_switching();
            }
            co_await base_.loop.sleep(step);
        }
        driving_ = false;
        co_await holding;
    }
    if (lease != 0) co_await etcd.revoke(lease);
    co_await base_.loop.sleep(renew_every);
    trying = false;
}

/// The key under the lease tells the other proxies how far the change has come.
Task<> Migration::hold_lease(std::int64_t lease) {
    Etcd& etcd = *keeper_.etcd();
    while (driving_) {
        const bool alive = co_await etcd.keep_alive(lease);
        driving_ = driving_ && alive;
        std::string report = fmt::format("{} {} {}", report_.progress.keys_compared,
                                         report_.progress.keys_copied, report_.doing);
        if (driving_) co_await etcd.put(keeper_.etcd_key("driver"), std::move(report), lease);
        if (driving_) co_await base_.loop.sleep(renew_every);
    }
}

Task<Migration::Report> Migration::report() {
    if (driving_ || keeper_.etcd() == nullptr) co_return report_;
    Report told{.doing = "waiting for etcd"};
    if (!keeper_.etcd()->health.good()) co_return told;
    const std::optional<Etcd::Value> driver = co_await keeper_.etcd()->get(keeper_.etcd_key("driver"));
    if (!driver) co_return told;
    std::string_view words = driver->bytes;
    told.progress.keys_compared = http::parse_number(http::take_until(words, ' ')).value_or(0);
    told.progress.keys_copied = http::parse_number(http::take_until(words, ' ')).value_or(0);
    told.doing = words.empty() ? "waiting for a driver" : words;
    co_return told;
}

std::string Migration::failing_node() const {
    const store::Layout& layout = base_.shared.layout();
    const auto& epochs = keeper_.document().epochs;
    for (const store::LogSite& site : layout.next->logs()) {
        const redis::Node& node = *site.node;
        const auto filled = epochs.find(node.config.name);
        const bool joins = !std::ranges::contains(layout.current->nodes(), &node);
        if ((!joins && filled == epochs.end()) || !node.probed) continue;
        if (!node.up()) return fmt::format("node {} is down", node.config.name);
        const std::uint64_t epoch = heartbeats_.epoch_of(site);
        if (filled != epochs.end() && epoch != 0 && epoch != filled->second)
            return fmt::format("node {} has lost its data", node.config.name);
    }
    return {};
}

bool Migration::is_mine() const {
    return driving_ && keeper_.document().version == driven_version_;
}

/// One step of waiting. False if this version is no longer this proxy's to drive, as after a rollback.
Task<bool> Migration::pause() {
    co_await base_.loop.sleep(step);
    const std::string failure = is_mine() ? failing_node() : std::string();
    if (failure.empty()) co_return is_mine();
    RingDocument back = keeper_.document().rolled_back(failure);
    co_await keeper_.advance(std::move(back));
    co_return false;
}

Task<bool> Migration::await_agreement() {
    report_.doing = "waiting for every proxy to take the new version";
    bool mine = true;
    do {
        mine = co_await pause();
    } while (mine && !heartbeats_.fleet_agrees());
    co_return mine;
}

Task<> Migration::drive_syncing() {
    // From here on, every fill and every purge goes to both rings.
    if (!co_await await_agreement()) co_return;
    const std::shared_ptr<const store::Layout> layout = base_.shared.topology.layout();
    co_await clear_strays(base_, *layout);
    const Sharing sharing{.boundaries = boundaries_of(*layout->current, *layout->next),
                          .holders = [&](ring::Position position) { return layout->movers(position); },
                          .keys_a_second = config_.resharding.copy_rate,
                          .still_wanted = [&] { return is_mine() && failing_node().empty(); }};

    RingDocument next = keeper_.document().rolled_back("the new nodes do not keep what is copied to them");
    bool copied = false;
    for (int pass = 0; pass < max_passes; ++pass) {
        report_.doing = copied ? "checking the copy" : "copying";
        RingDocument switching = keeper_.document().switching();
        for (const store::LogSite& site : layout->next->logs()) {
            if (site.is_up()) switching.epochs[site.node->config.name] = heartbeats_.epoch_of(site);
        }
        const Progress before = report_.progress;
        bool finished = co_await copy_logs(base_, log_, *layout);
        if (finished) finished = co_await filters_.hand_over(base_);
        if (finished) finished = co_await reconcile(base_, sharing, report_.progress);
        if (!co_await pause()) co_return;

        const auto compared = static_cast<double>(report_.progress.keys_compared - before.keys_compared);
        const std::uint64_t lacking = report_.progress.keys_copied - before.keys_copied;
        if (finished && copied &&
            lacking <= tolerated_keys + static_cast<std::uint64_t>(tolerance * compared)) {
            next = std::move(switching);
            break;
        }
        copied = finished;
    }
    co_await keeper_.advance(std::move(next));
}

Task<> Migration::drive_switching() {
    bool mine = co_await await_agreement();
    report_.doing = "reading from the new nodes";
    const Duration until = base_.loop.uptime() + config_.resharding.switch_for;
    while (mine && base_.loop.uptime() <= until) mine = co_await pause();
    // A node that was emptied a moment ago must not get through.
    if (mine) heartbeats_.beat_now();
    if (mine) mine = co_await await_agreement();
    if (!mine) co_return;
    RingDocument done = keeper_.document().completed();
    co_await keeper_.advance(std::move(done));
}

}  // namespace levee::fleet
