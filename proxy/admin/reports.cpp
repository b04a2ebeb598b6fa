#include "admin/reports.hpp"

#include <cmath>

#include <boost/json/value.hpp>
#include <fmt/core.h>

namespace levee::admin {

namespace json = boost::json;

std::string printable(std::string_view url) {
    std::string text;
    for (const char c : url)
        text +=
            c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    return text;
}

json::object health(const cache::Cache& cache, server::Phase phase) {
    const bool in_touch = cache.purges.in_touch();
    bool well = cache.spool_health.good() && in_touch;
    json::array nodes;
    for (const redis::Node& node : cache.placement.nodes()) {
        const std::string error = node.reachable.good() ? node.obedient.why() : node.reachable.why();
        well = well && node.up() && error.empty();
        nodes.push_back({{"name", node.config.name}, {"up", node.up()}, {"error", printable(error)}});
    }
    json::array servers;
    for (const origin::Origin& origin : cache.origins) {
        for (const origin::Server& server : origin.servers) {
            well = well && server.health.good();
            servers.push_back(
                {{"url", server.url}, {"up", server.health.good()}, {"error", server.health.why()}});
        }
    }
    return {{"status", well ? "ok" : "degraded"},
            {"phase", name_of(phase)},
            {"redis", std::move(nodes)},
            {"origins", std::move(servers)},
            {"purges", {{"in_touch", in_touch}, {"owed", cache.purges.owed()}}},
            {"spool_error", cache.spool_health.why()}};
}

json::object ring(const cache::Cache& cache) {
    const store::Placement& placement = cache.placement;
    const std::vector<double> key_shares = placement.ring().shares();
    std::uint64_t all_reads = 0;
    for (const redis::Node& node : placement.nodes()) all_reads += node.reads;

    json::array nodes;
    for (const redis::Node& node : placement.nodes()) {
        const std::uint64_t reads = node.reads;
        nodes.push_back(
            {{"name", node.config.name},
             {"url", node.config.url()},
             {"weight", node.config.weight},
             {"up", node.up()},
             {"key_share", key_shares[nodes.size()]},
             {"request_share", static_cast<double>(reads) /
                                   static_cast<double>(std::max({all_reads, reads, std::uint64_t{1}}))},
             {"reads", reads}});
    }
    return {{"version", 1}, {"state", "active"}, {"copies", placement.copies()}, {"nodes", std::move(nodes)}};
}

json::array nodes_of(const cache::Cache& cache, ring::Position position, bool hot) {
    json::array names;
    for (const std::size_t node : cache.placement.nodes_for(position, hot)) {
        names.emplace_back(cache.placement.nodes()[node].config.name);
    }
    return names;
}

json::object hot_keys(const cache::Cache& cache) {
    json::array keys;
    for (const store::HotKey& key : cache.hot_keys.list(store::HotKeys::Clock::now())) {
        keys.push_back({{"url", printable(key.url)},
                        {"rate", std::llround(key.rate)},
                        {"nodes", nodes_of(cache, key.position, true)}});
    }
    return {{"keys", std::move(keys)}};
}

}  // namespace levee::admin
