#include "admin/metrics.hpp"

#include <numeric>

#include <fmt/core.h>

namespace levee::admin {
namespace {

using cache::Stats;
using redis::Node;

class Page {
public:
    /// Begins a metric. A name that ends in `_total` is a counter's, and one in `wait_seconds` a histogram's.
    Page& metric(std::string_view name, std::string_view help) {
        name_ = name;
        text += fmt::format("# HELP levee_{0} {1}\n# TYPE levee_{0} {2}\n", name, help,
                            name.ends_with("_total")         ? "counter"
                            : name.ends_with("wait_seconds") ? "histogram"
                                                             : "gauge");
        return *this;
    }

    void sample(std::integral auto value) { text += fmt::format("levee_{} {:d}\n", name_, value); }

    void sample(std::string_view label, std::string_view label_value, std::integral auto value) {
        text += fmt::format("levee_{}{{{}=\"{}\"}} {:d}\n", name_, label, escape(label_value), value);
    }

    std::string text;

private:
    static std::string escape(std::string_view value) {
        std::string escaped;
        for (const char c : value) {
            if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
            escaped += c == '\n' ? 'n' : c;
        }
        return escaped;
    }

    std::string_view name_;
};

template <class Get>
void write_histogram(Page& page, const Context& context, std::string_view name, std::string_view help,
                     Get get) {
    constexpr double micros = 1e6;
    const auto& bounds = net::Histogram::bounds;
    page.metric(name, help);
    std::int64_t count = 0;
    for (std::size_t bucket = 0; bucket <= bounds.size(); ++bucket) {
        count += context.sum([&](const Stats& stats) { return get(stats).buckets[bucket].value(); });
        const std::string bound =
            bucket < bounds.size() ? fmt::format("{}", static_cast<double>(bounds[bucket]) / micros) : "+Inf";
        page.text += fmt::format("levee_{}_bucket{{le=\"{}\"}} {}\n", name, bound, count);
    }
    const std::int64_t total = context.sum([&](const Stats& stats) { return get(stats).sum.value(); });
    page.text += fmt::format("levee_{0}_sum {1}\nlevee_{0}_count {2}\n", name,
                             static_cast<double>(total) / micros, count);
}

void write_requests(Page& page, const Context& context) {
    page.metric("requests_total", "Requests, by what became of them.");
    for (std::size_t outcome = 0; outcome < count_of<cache::Outcome>; ++outcome) {
        page.sample("outcome", name_of(static_cast<cache::Outcome>(outcome)),
                    context.sum([&](const Stats& stats) { return stats.requests[outcome].value(); }));
    }
    const auto total = [&](std::string_view name, std::string_view help, net::Counter Stats::* counter) {
        page.metric(name, help).sample(context.sum([&](const Stats& stats) {
            return (stats.*counter).value();
        }));
    };
    total("waiters", "Requests that are waiting on a fill.", &Stats::waiters);
    total("lease_waiters", "Fills that are waiting for another proxy's.", &Stats::lease_waiters);
    page.metric("origin_requests_total", "Requests sent to an origin.")
        .sample(context.sum([](const Stats& stats) { return stats.origin.requests.value(); }));
    write_histogram(page, context, "wait_seconds",
                    "Time to a response's head, for all requests but hits in memory.",
                    [](const Stats& stats) -> const auto& { return stats.waits; });
    write_histogram(page, context, "origin_wait_seconds", "Time to the head of the origin's response.",
                    [](const Stats& stats) -> const auto& { return stats.origin.waits; });
    page.metric("access_log_dropped_total", "Lines that the access log had no room for.")
        .sample(context.workers.access_log.dropped_lines());
    total("refreshes_total", "Fetches that renewed an entry in the background.", &Stats::refreshes);
    total("compressions_total", "Bodies compressed.", &Stats::compressions);
    total("invalidations_total", "Responses that made entries out of date.", &Stats::invalidations);
    total("purges_total", "Purges that the whole fleet had when they were answered.", &Stats::purges);
    total("purges_incomplete_total", "Purges that were answered with 202.", &Stats::incomplete_purges);
    page.metric("connections", "Open client connections.").sample(context.workers.connections.load());
}

void write_origins(Page& page, const cache::Cache& cache, const config::Config& config) {
    const auto total = [&](std::string_view name, std::string_view help, auto get) {
        std::size_t count = 0;
        for (const origin::Origin* origin : cache.origins_of(config)) count += get(*origin);
        page.metric(name, help).sample(count);
    };
    total("origin_fills", "Fills that are waiting for a head.",
          [](const auto& origin) { return origin.fills.inside(); });
    total("origin_queued", "Fills that are waiting for their turn.",
          [](const auto& origin) { return origin.fills.queued(); });
    total("origin_passed", "Passed requests, and bodies still arriving.",
          [](const auto& origin) { return origin.passed.inside(); });
    page.metric("spool_bytes", "Bytes of uploads on disk.").sample(cache.spooled_bytes.load());
}

void write_memory(Page& page, const cache::Cache& cache) {
    const store::MemoryTier::Usage usage = cache.memory.usage();
    page.metric("memory_bytes", "Bytes in the memory tier.").sample(usage.bytes);
    page.metric("memory_limit_bytes", "The size of the memory tier.").sample(cache.memory.size());
    page.metric("memory_entries", "Entries, pieces and compressed bodies in memory.").sample(usage.entries);
    page.metric("memory_evictions_total", "Entries pushed out of memory.").sample(usage.evictions);
    page.metric("hot_keys", "Keys that are hot.")
        .sample(cache.hot_keys.list(store::HotKeys::Clock::now()).size());
}

void write_backlog(Page& page, const writes::WriteNodes& nodes) {
    const writes::Survey total = nodes.total();
    const auto by_kind = [&](std::string_view name, std::string_view help, auto get, auto combine) {
        page.metric(name, help);
        for (const auto* backlogs : {&total.counters, &total.queues}) {
            page.sample(
                "kind", backlogs == &total.counters ? "counter" : "queue",
                std::transform_reduce(backlogs->begin(), backlogs->end(), std::uint64_t{0}, combine, get));
        }
    };
    by_kind("write_backlog",
            "Counter keys and queued requests that the origin has yet to take, in the whole fleet.",
            std::mem_fn(&writes::Backlog::entries), std::plus());
    by_kind(
        "write_oldest_seconds", "The age of the oldest of them.",
        [](const auto& backlog) { return static_cast<std::uint64_t>(backlog.oldest.count()); },
        std::ranges::max);
    page.metric("write_dead_letters", "Writes that the origin has refused, in the whole fleet.")
        .sample(total.dead_letters);
    page.metric("write_flushes_total", "Batches of counts that the origin took.")
        .sample(nodes.flushes.value());
    page.metric("write_deliveries_total", "Queued requests, or batches of them, that the origin took.")
        .sample(nodes.deliveries.value());
    page.metric("write_failures_total", "Flushes and deliveries that it did not take.")
        .sample(nodes.failed_deliveries.value());
    page.metric("write_node_up", "Whether the node takes writes.");
    for (const writes::WriteNode* node : nodes.all())
        page.sample("node", node->redis.config.name, node->takes_writes());
}

void write_filters(Page& page, const cache::Cache& cache) {
    page.metric("filter_ready", "Whether the filter may refuse ids.");
    for (const fleet::Filter* filter : cache.filters.all())
        page.sample("filter", filter->name, filter->state(cache.topology.in_use()) == "ready");
    page.metric("filter_bytes", "The filter's size in this process.");
    for (const fleet::Filter* filter : cache.filters.all())
        page.sample("filter", filter->name, filter->size_in_bytes());
}

void write_purges(Page& page, const fleet::Purges& purges) {
    page.metric("purge_in_touch", "Whether this proxy is in touch with the purge log.")
        .sample(purges.in_touch());
    page.metric("purge_records", "URLs, prefixes and tags that are remembered as purged.")
        .sample(purges.table().size());
    page.metric("purge_owed", "URLs, prefixes and tags that have yet to reach the purge log.")
        .sample(purges.owed());
}

void write_redis(Page& page, const cache::Cache& cache) {
    const auto layout = cache.topology.layout();
    page.metric("ring_version", "The version of the ring.").sample(layout->version);
    page.metric("ring_changing", "Whether a change of the ring is under way.")
        .sample(layout->next != nullptr);
    page.metric("ring_moved_reads_total", "Reads of keys that were switching nodes.")
        .sample(cache.topology.moved_reads.load());
    page.metric("ring_fallback_reads_total", "Those of them that only the old node could answer.")
        .sample(cache.topology.fallback_reads.load());
    const auto by_node = [&](std::string_view name, std::string_view help, auto get) {
        page.metric(name, help);
        for (const Node* node : layout->nodes()) page.sample("node", node->config.name, get(*node));
    };
    by_node("redis_up", "Whether the node answers.", [](const Node& node) { return node.up(); });
    by_node("redis_reads_total", "Lookups sent to the node.",
            [](const Node& node) { return node.reads.load(); });
    by_node("redis_errors_total", "Commands that the node refused.",
            [](const Node& node) { return node.refusals.load(); });
    by_node("redis_dropped_total", "Commands dropped because the node's queue was full.",
            [](const Node& node) { return node.dropped.load(); });
    by_node("redis_resets_total", "Times that the node was found to have lost its data.",
            [](const Node& node) { return node.resets.count(); });
    by_node("redis_corrupt_total", "Values that were damaged, and deleted.",
            [](const Node& node) { return node.corrupt.count(); });
}

}  // namespace

Task<Answer> get_metrics(Call& call) {
    const cache::Cache& cache = call.context.worker.cache;
    Page page;
    write_requests(page, call.context);
    write_origins(page, cache, *call.context.worker.config);
    write_memory(page, cache);
    write_purges(page, cache.purges);
    write_redis(page, cache);
    write_backlog(page, call.context.courier.nodes());
    write_filters(page, cache);
    Answer answer{200, std::move(page.text), "text/plain; version=0.0.4; charset=utf-8"};
    co_return answer;
}

}  // namespace levee::admin
