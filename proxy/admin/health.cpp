#include "admin/health.hpp"

#include <boost/json/value.hpp>
#include <fmt/core.h>

namespace levee::admin {
namespace {

namespace json = boost::json;

/// The parts of a health report. Each that is not well adds a line to the troubles.
class Checkup {
public:
    json::object part(std::string_view subject, json::object described, bool up, std::string_view error) {
        if (!up || !error.empty())
            troubles.emplace_back(
                printable(fmt::format("{}: {}", subject, error.empty() ? "no answer yet" : error)));
        described["up"] = up;
        described["error"] = printable(error);
        return described;
    }

    json::array troubles;
};

std::string trouble_of(const redis::Node& node) {
    return node.reachable.good() ? node.obedient.why() : node.reachable.why();
}

json::object writes_health(const writes::WriteNodes& nodes, Checkup& checkup) {
    json::array list;
    for (const writes::WriteNode* node : nodes.all()) {
        std::string error =
            node->redis.up() && !node->durable.good() ? node->durable.why() : trouble_of(node->redis);
        if (error.empty()) error = node->routed.why();
        list.push_back(checkup.part("write node " + node->redis.config.name,
                                    {{"name", node->redis.config.name},
                                     {"takes_writes", node->takes_writes() && !node->draining},
                                     {"draining", node->draining}},
                                    node->redis.up(), error));
    }
    return checkup.part("buffered writes", {{"nodes", std::move(list)}}, nodes.delivering.good(),
                        nodes.delivering.why());
}

json::object health(const Context& context) {
    const cache::Cache& cache = context.worker.cache;
    Checkup checkup;
    json::object report{{"status", ""},
                        {"phase", name_of(context.workers.phase.load())},
                        {"redis", json::array()},
                        {"origins", json::array()}};
    for (const redis::Node* node : cache.topology.layout()->nodes()) {
        report["redis"].get_array().push_back(checkup.part("redis node " + node->config.name,
                                                           {{"name", node->config.name},
                                                            {"resets", node->resets.count()},
                                                            {"corrupt", node->corrupt.count()}},
                                                           node->up(), trouble_of(*node)));
    }
    for (const origin::Origin* origin : cache.origins_of(*context.worker.config)) {
        for (const origin::Server& server : origin->servers) {
            report["origins"].get_array().push_back(checkup.part(
                "origin " + server.url, {{"url", server.url}}, server.health.good() && server.checks.good(),
                server.health.good() ? server.checks.why() : server.health.why()));
        }
    }
    if (context.member.keeper.etcd() != nullptr) {
        const std::string trouble = context.member.keeper.trouble();
        report["etcd"] = checkup.part("etcd", {}, trouble.empty(), trouble);
    }
    if (const auto& cluster = context.member.cluster)
        report["cluster"] = checkup.part("the cluster", {}, cluster->health.good(), cluster->health.why());
    if (!context.courier.nodes().all().empty())
        report["writes"] = writes_health(context.courier.nodes(), checkup);
    json::array& filters = report["filters"].emplace_array();
    for (const fleet::Filter* filter : cache.filters.all()) {
        filters.push_back({{"name", filter->name},
                           {"state", filter->state(cache.topology.in_use())},
                           {"bytes", filter->size_in_bytes()}});
    }
    report["spool"] =
        checkup.part("the spool directory", {}, cache.spool_health.good(), cache.spool_health.why());
    const bool in_touch = cache.purges.in_touch();
    report["purges"] = {{"in_touch", in_touch}, {"owed", cache.purges.owed()}};
    if (!in_touch) checkup.troubles.emplace_back("the purge log: out of touch");
    report["status"] = checkup.troubles.empty() ? "ok" : "degraded";
    report["troubles"] = std::move(checkup.troubles);
    return report;
}

}  // namespace

Task<Answer> get_health(Call& call) {
    co_return json_answer(health(call.context));
}

}  // namespace levee::admin
