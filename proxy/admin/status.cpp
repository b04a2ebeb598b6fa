#include "admin/status.hpp"

#include <boost/json/value.hpp>

namespace levee::admin {
namespace {

namespace json = boost::json;
using cache::Stats;

template <class Get>
json::object describe_waits(const Context& context, Get histogram) {
    std::int64_t count = 0;
    for (std::size_t bucket = 0; bucket <= net::Histogram::bounds.size(); ++bucket) {
        count += context.sum([&](const Stats& stats) { return histogram(stats).buckets[bucket].value(); });
    }
    const std::chrono::microseconds total(
        context.sum([&](const Stats& stats) { return histogram(stats).sum.value(); }));
    return {{"count", count}, {"seconds", std::chrono::duration<double>(total).count()}};
}

json::object status(const Context& context) {
    json::object requests;
    for (std::size_t outcome = 0; outcome < count_of<cache::Outcome>; ++outcome) {
        requests[name_of(static_cast<cache::Outcome>(outcome))] =
            context.sum([&](const Stats& stats) { return stats.requests[outcome].value(); });
    }
    const store::MemoryTier& memory = context.worker.cache.memory;
    const store::MemoryTier::Usage usage = memory.usage();
    return {
        {"uptime_seconds", std::chrono::floor<std::chrono::seconds>(context.worker.loop.uptime()).count()},
        {"connections", context.workers.connections.load()},
        {"requests", std::move(requests)},
        {"origin_requests", context.sum([](const Stats& stats) { return stats.origin.requests.value(); })},
        {"waits", describe_waits(context, [](const Stats& stats) -> const auto& { return stats.waits; })},
        {"origin_waits",
         describe_waits(context, [](const Stats& stats) -> const auto& { return stats.origin.waits; })},
        {"memory", {{"entries", usage.entries}, {"bytes", usage.bytes}, {"limit", memory.size()}}}};
}

}  // namespace

Task<Answer> get_status(Call& call) {
    co_return json_answer(status(call.context));
}

}  // namespace levee::admin
