#include "cache/sweeper.hpp"

#include "cache/parts.hpp"
#include "store/upkeep.hpp"

namespace levee::cache {
namespace {

using namespace std::chrono_literals;
using store::Entry;

constexpr Duration check_every = 500ms;
constexpr Duration pause_between_slices = 2ms;
constexpr std::size_t buckets_a_slice = 2048;

/// Under a stream of purges, a sweep is followed by a rest this many times as long.
constexpr int rest_factor = 3;

bool is_purged(const Cache& cache, const Entry& entry) {
    return !entry.is_part() && cache.purges.table().standing(entry).kind == fleet::Standing::Kind::purged;
}

template <class Visit>
void each_part(const Entry& entry, Visit visit) {
    for (std::size_t index = 0; index < entry.piece_count(); ++index) visit(PartKey(entry, index));
    if (!entry.facts().compressible) return;
    for (const http::Coding coding : {http::Coding::gzip, http::Coding::br, http::Coding::zstd})
        visit(PartKey(entry, coding));
}

/// Runs a sweep whenever `version` has changed since the last one began.
Task<> repeat(net::Loop& loop, std::function<std::uint64_t()> version, std::function<Task<>()> sweep) {
    std::uint64_t swept = version();
    for (;;) {
        co_await loop.sleep(check_every);
        const std::uint64_t current = version();
        if (current == swept) continue;
        const Duration began = loop.uptime();
        co_await sweep();
        swept = current;
        co_await loop.sleep(rest_factor * (loop.uptime() - began));
    }
}

Task<> sweep_memory_once(Worker& worker) {
    store::MemoryTier& memory = worker.cache.memory;
    for (std::size_t first = 0; first < memory.bucket_count(); first += buckets_a_slice) {
        const auto dead = [&](const Entry& entry) { return is_purged(worker.cache, entry); };
        for (const store::EntryRef& entry : memory.erase_in(first, buckets_a_slice, dead)) {
            each_part(*entry, [&](const PartKey& key) { memory.erase(key.text()); });
        }
        co_await worker.loop.sleep(pause_between_slices);
    }
}

store::Unwanted purged_with_parts(Worker& worker) {
    return [&worker](const Entry& outline) {
        if (!is_purged(worker.cache, outline)) return false;
        each_part(outline, [&](const PartKey& key) { worker.shared.discard(key.text()); });
        return true;
    };
}

Task<> sweep_redis_once(Worker& worker) {
    const store::Unwanted dead = purged_with_parts(worker);
    const std::vector<redis::Node*> nodes = worker.shared.layout().nodes();
    for (redis::Node* node : nodes) {
        std::function<Task<>(std::string)> visit = [&](std::string key_name) {
            return sweep(worker.shared, *node, std::move(key_name), dead);
        };
        if (node->up()) co_await scan(worker.loop, worker.shared, *node, std::move(visit));
    }
}

}  // namespace

Task<> sweep_memory(Worker& worker) {
    return repeat(
        worker.loop, [&] { return worker.cache.purges.table().version(); },
        [&] { return sweep_memory_once(worker); });
}

Task<> sweep_redis(Worker& worker) {
    return repeat(
        worker.loop, [&] { return worker.cache.sweeps_wanted.load(); },
        [&] { return sweep_redis_once(worker); });
}

Task<> sweep_keys(Worker& worker, std::vector<std::string> keys) {
    const store::Unwanted dead = purged_with_parts(worker);
    for (const std::string& key : keys) {
        const ring::Position position = store::place_of(key);
        const store::Holders holders = worker.shared.layout().writers(position, true);
        for (const store::Holder& holder : holders)
            co_await sweep(worker.shared, *holder.node, worker.shared.topology.entries_key(position, holder),
                           dead);
    }
}

}  // namespace levee::cache
