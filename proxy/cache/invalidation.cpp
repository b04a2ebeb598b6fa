#include "cache/invalidation.hpp"

#include <algorithm>

namespace levee::cache {
namespace {

std::string channel_of(const Cache& cache) {
    return cache.config.redis.key_namespace + ":invalidated";
}

void forget(Cache& cache, std::string_view key) {
    // Flights first: one that is not outdated yet could put its entry back.
    cache.flights.outdate(key);
    cache.memory.erase(key, [](const store::Entry&) { return true; });
}

/// A message is its sender's name and then keys, a line each.
Task<> announce(Worker& worker) {
    co_await worker.loop.yield();
    const std::string channel = channel_of(worker.cache);
    const std::string message = worker.cache.name + std::exchange(worker.unannounced, {});
    const std::size_t nodes = worker.cache.placement.nodes().size();
    const std::size_t first = worker.dice.roll() % nodes;
    for (std::size_t step = 0; step < nodes; ++step) {
        redis::Connection& connection = worker.shared.connection((first + step) % nodes);
        if (!connection.node().up()) continue;
        const redis::Reply reply = co_await connection.send("PUBLISH", channel, message);
        if (reply.ok()) break;
    }
}

}  // namespace

Task<> invalidate(Worker& worker, std::vector<std::string> keys) {
    if (keys.empty()) co_return;
    worker.stats.invalidations.add();
    for (const std::string& key : keys) forget(worker.cache, key);
    if (!worker.shared.enabled()) co_return;

    std::vector<ring::Position> places;
    std::vector<Task<bool>> drops;
    for (const std::string& key : keys) {
        const ring::Position place = store::place_of(key);
        if (std::ranges::count(places, place) > 0) continue;
        places.push_back(place);
        drops.push_back(worker.shared.drop(place));
        drops.back().start();
    }
    for (Task<bool>& drop : drops) co_await drop;

    if (worker.unannounced.empty()) worker.loop.spawn(announce(worker));
    for (const std::string& key : keys) {
        // A lookup may have brought it back from Redis meanwhile.
        forget(worker.cache, key);
        worker.unannounced.append("\n").append(key);
    }
}

redis::Subscription invalidations(Cache& cache) {
    return {channel_of(cache), [&cache](std::string_view message) {
                if (message.starts_with(cache.name)) return;
                for (std::size_t end = message.find('\n'); end != std::string_view::npos;) {
                    message.remove_prefix(end + 1);
                    end = message.find('\n');
                    forget(cache, message.substr(0, end));
                }
            }};
}

}  // namespace levee::cache
