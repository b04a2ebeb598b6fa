#include "cache/invalidation.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "fleet/subjects.hpp"

namespace levee::cache {
namespace {

/// By Redis's defaults, a replica that has been out of step for longer is not promoted.
constexpr Duration longest_lag = std::chrono::minutes(3);
constexpr std::size_t most_drops = 100'000;

std::string channel_of(const Cache& cache) {
    return cache.topology.settings.key_namespace + ":invalidated";
}

/// A message goes through this many nodes at least, so a proxy that has lost fewer has heard it.
std::size_t sure_number(const store::Layout& layout) {
    return fleet::Quorum::of(std::min(layout.hot_copies, layout.current->nodes().size())).writers;
}

void forget(Cache& cache, std::string_view key) {
    // Flights first: one that is not outdated yet could put its entry back.
    cache.flights.outdate(key);
    cache.memory.erase(key);
}

void leave_to_the_log(Worker& worker, std::string_view key) {
    worker.cache.purges.purge_soon(fleet::Subject::url(fleet::without_scheme(key)), worker.dice);
}

/// Through as many nodes as hold a hot key, so that a proxy must have lost them all to miss it. A message is
/// a line with its sender's name and an id, and then a line for each key.
Task<> announce(Worker& worker) {
    co_await worker.loop.yield();
    const std::string keys = std::exchange(worker.unannounced, {});
    const std::uint64_t id = worker.dice.roll();
    const std::string message = fmt::format("{} {}\n{}", worker.cache.name, id, keys);

    std::vector<redis::Answer> answers;
    for (const store::Holder& holder : worker.shared.layout().writers(id, true)) {
        answers.push_back(
            worker.shared.connections[*holder.node].send("PUBLISH", channel_of(worker.cache), message));
    }
    std::size_t published = 0;
    for (redis::Answer& answer : answers) {
        const redis::Reply reply = co_await answer;
        if (reply.ok()) ++published;
    }

    if (published >= sure_number(worker.shared.layout())) co_return;
    for (std::string_view rest = keys; !rest.empty();) leave_to_the_log(worker, http::take_until(rest, '\n'));
}

Task<> drop_from_redis(Worker& worker, std::string_view key) {
    const bool everywhere = co_await worker.shared.drop(store::place_of(key), worker.heat.is_hot(key));
    if (!everywhere) leave_to_the_log(worker, key);
}

}  // namespace

Task<> invalidate(Worker& worker, std::vector<std::string> keys) {
    if (keys.empty()) co_return;
    worker.stats.invalidations.add();
    for (const std::string& key : keys) forget(worker.cache, key);
    if (!worker.shared.enabled()) co_return;

    std::vector<ring::Position> places;
    std::vector<Task<>> drops;
    for (const std::string& key : keys) {
        if (std::ranges::contains(places, store::place_of(key))) continue;
        places.push_back(store::place_of(key));
        drops.push_back(drop_from_redis(worker, key));
    }
    co_await net::all_of(drops);

    if (worker.unannounced.empty()) worker.loop.spawn(announce(worker));
    for (const std::string& key : keys) {
        // A lookup may have brought it back from Redis meanwhile.
        forget(worker.cache, key);
        worker.unannounced.append(key).append("\n");
    }
}

redis::Subscription Invalidations::subscription() {
    return {channel_of(cache_), [this](redis::Node&, std::string_view message) { receive(message); },
            [this](redis::Node& node) { note_subscribed(node); }};
}

void Invalidations::receive(std::string_view message) {
    const std::string_view sender = http::take_until(message, ' ');
    const std::uint64_t id = http::parse_number(http::take_until(message, '\n')).value_or(0);
    if (std::ranges::contains(recent_, id)) return;
    recent_[received_++ % recent_.size()] = id;
    while (!message.empty()) {
        const std::string_view key = http::take_until(message, '\n');
        if (sender != cache_.name) forget(cache_, key);
        if (cache_.topology.nodes.is_cluster()) remember(key);
    }
}

void Invalidations::remember(std::string_view key) {
    drops_.push_back({loop_.uptime(), store::place_of(key), fleet::Subject::url(fleet::without_scheme(key))});
    while (drops_.size() > most_drops || loop_.uptime() - drops_.front().when > longest_lag)
        drops_.pop_front();
}

/// A new master may be a replica that never got its old master's last deletions.
void Invalidations::repeat_drops_at(const redis::Node& master) {
    const auto layout = cache_.topology.layout();
    std::set<fleet::Subject> subjects;
    for (const Drop& drop : drops_) {
        const store::Holders holders = layout->current->candidates(drop.place, layout->hot_copies);
        if (std::ranges::contains(holders, &master, &store::Holder::node)) subjects.insert(drop.subject);
    }
    for (const fleet::Subject& subject : subjects) cache_.purges.purge_soon(subject, dice_);
}

/// Messages may have been missed if enough nodes were unheard at about the same time.
void Invalidations::note_subscribed(const redis::Node& node) {
    if (!node.probed) return repeat_drops_at(node);
    heard_again_[&node] = loop_.uptime();
    const Duration unnoticed = 2 * (node.settings.probe_every + node.settings.timeout);
    const auto layout = cache_.topology.layout();
    const auto unheard = std::ranges::count_if(layout->nodes(), [&](const redis::Node* other) {
        return !other->up() ||
               (heard_again_.contains(other) && loop_.uptime() - heard_again_[other] < unnoticed);
    });
    if (static_cast<std::size_t>(unheard) >= sure_number(*layout)) cache_.purges.table().doubt_memory();
}

}  // namespace levee::cache
