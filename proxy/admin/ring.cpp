#include "admin/ring.hpp"

#include <numeric>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "config/load.hpp"

namespace levee::admin {
namespace {

namespace json = boost::json;
using redis::Node;

std::optional<double> share_in(const store::Placement* placement, const Node* node) {
    if (placement == nullptr) return std::nullopt;
    const auto place = std::ranges::find(placement->nodes(), node);
    if (place == placement->nodes().end()) return std::nullopt;
    return placement->shares()[static_cast<std::size_t>(place - placement->nodes().begin())];
}

unsigned weight_of(const Node& node, const fleet::RingDocument& document) {
    for (const auto* members : {&document.next, &document.nodes}) {
        const auto member = std::ranges::find(*members, node.config.name, &config::RedisNode::name);
        if (member != members->end()) return member->weight;
    }
    return 1;
}

json::array describe_nodes(const store::Layout& layout, const fleet::RingDocument& document) {
    const std::vector<Node*> nodes = layout.nodes();
    std::vector<std::uint64_t> reads;
    reads.reserve(nodes.size());
    for (const Node* node : nodes) reads.push_back(node->reads);
    const double all_reads = std::max(std::accumulate(reads.begin(), reads.end(), 0.0), 1.0);

    json::array list;
    for (const Node* node : nodes) {
        const std::optional<double> now = share_in(layout.current.get(), node);
        const std::optional<double> next = share_in(layout.next.get(), node);
        json::object described{{"name", node->config.name},
                               {"url", node->config.url()},
                               {"weight", weight_of(*node, document)},
                               {"up", node->up()},
                               {"key_share", now.value_or(0)},
                               {"request_share", static_cast<double>(reads[list.size()]) / all_reads},
                               {"reads", reads[list.size()]}};
        if (layout.next) {
            described["role"] = !now ? "joining" : !next ? "leaving" : "staying";
            described["next_key_share"] = next.value_or(0);
        }
        list.push_back(std::move(described));
    }
    return list;
}

json::object describe_progress(const fleet::Progress& progress) {
    return {{"keys_compared", progress.keys_compared}, {"keys_copied", progress.keys_copied}};
}

/// Throws config::Error.
std::vector<config::RedisNode> read_nodes(const json::value* list) {
    if (list == nullptr || !list->is_array())
        throw config::Error(R"(expected {"nodes": ["redis://host:6379", ...]})");
    const auto text_of = [](const json::value& value) {
        return value.is_string() ? std::string(value.get_string()) : json::serialize(value);
    };
    std::vector<config::WrittenNode> nodes;
    for (const json::value& item : list->get_array()) {
        config::WrittenNode& node = nodes.emplace_back();
        if (!item.is_object()) {
            node.emplace_back("url", text_of(item));
            continue;
        }
        for (const auto& member : item.get_object()) node.emplace_back(member.key(), text_of(member.value()));
    }
    return config::load_redis_nodes(nodes);
}

/// Returns what is wrong with the request, or nothing.
std::optional<Answer> read_change(const Call& call, std::vector<config::RedisNode>& nodes) {
    for (const auto& member : call.body) {
        if (member.key() == "nodes" || (member.key() == "dry_run" && member.value().is_bool())) continue;
        if (member.key() != "version")
            return error_answer(400, "expected nodes, and perhaps dry_run as true or false, and version");
        if (member.value() != json::value(call.context.member.keeper.document().version))
            return error_answer(409, "the ring has another version now");
    }
    try {
        nodes = read_nodes(call.body.if_contains("nodes"));
        return std::nullopt;
    } catch (const config::Error& error) {
        return error_answer(400, printable(error.what()));
    }
}

Answer version_answer(const fleet::RingKeeper& keeper, int status) {
    return json_answer({{"version", keeper.document().version}, {"state", name_of(keeper.document().state)}},
                       status);
}

}  // namespace

Task<Answer> get_ring(Call& call) {
    fleet::Member& member = call.context.member;
    fleet::Migration::Report report;
    if (member.keeper.document().state != store::RingState::active)
        report = co_await member.migration.report();

    const fleet::RingDocument& document = member.keeper.document();
    const store::Layout& layout = call.context.worker.shared.layout();
    json::object ring;
    ring["version"] = document.version;
    ring["state"] = name_of(document.state);
    ring["source"] = member.cluster ? "cluster" : document.lineage != 0 ? "etcd" : "file";
    ring["copies"] = layout.copies;
    ring["nodes"] = describe_nodes(layout, document);
    ring["last_change"] = document.last_change;
    if (layout.next) {
        json::object change = describe_progress(report.progress);
        change["doing"] = printable(report.doing);
        change["moved_share"] = fleet::moved_share(document.nodes, document.next);
        change["fallback_share"] = member.migration.fallback_share();
        ring["change"] = std::move(change);
    }
    json::object repair = describe_progress(member.repairs.progress());
    repair["running"] = member.repairs.running();
    repair["error"] = member.repairs.error();
    ring["repair"] = std::move(repair);
    co_return json_answer(ring);
}

Task<Answer> put_ring(Call& call) {
    fleet::Member& member = call.context.member;
    std::vector<config::RedisNode> nodes;
    if (std::optional<Answer> objection = read_change(call, nodes)) co_return std::move(*objection);
    const bool dry_run = call.body["dry_run"] == true;
    const std::optional<fleet::Migration::Refusal> refusal = co_await member.migration.begin(nodes, dry_run);
    if (refusal) co_return error_answer(refusal->status, printable(refusal->why));
    if (!dry_run) co_return version_answer(member.keeper, 202);
    json::object would;
    would["moved_share"] = fleet::moved_share(member.keeper.document().nodes, nodes);
    co_return json_answer(would);
}

Task<Answer> roll_back(Call& call) {
    const std::optional<fleet::Migration::Refusal> refusal =
        co_await call.context.member.migration.roll_back();
    if (refusal) co_return error_answer(refusal->status, printable(refusal->why));
    co_return version_answer(call.context.member.keeper, 200);
}

Task<Answer> repair(Call& call) {
    const std::string refusal = call.context.member.repairs.start();
    if (!refusal.empty()) co_return error_answer(409, refusal);
    json::object started;
    started["running"] = true;
    co_return json_answer(started, 202);
}

}  // namespace levee::admin
