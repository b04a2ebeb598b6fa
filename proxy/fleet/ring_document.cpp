#include "fleet/ring_document.hpp"

#include <boost/describe/enum_from_string.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

namespace levee::fleet {
namespace {

namespace json = boost::json;
using config::RedisNode;
using json::value_to;
using store::RingState;

json::array encode_nodes(const std::vector<RedisNode>& nodes) {
    json::array list;
    for (const RedisNode& node : nodes) {
        list.push_back({{"name", node.name},
                        {"host", node.address.host},
                        {"port", node.address.port},
                        {"tls", node.address.tls},
                        {"user", node.user},
                        {"password", node.password},
                        {"database", node.database},
                        {"weight", node.weight}});
    }
    return list;
}

std::vector<RedisNode> decode_nodes(const json::value& list) {
    std::vector<RedisNode> nodes;
    for (const json::value& node : list.as_array()) {
        nodes.push_back(
            {.name = value_to<std::string>(node.at("name")),
             .address = {value_to<std::string>(node.at("host")), value_to<std::uint16_t>(node.at("port")),
                         node.at("tls").as_bool()},
             .user = value_to<std::string>(node.at("user")),
             .password = value_to<std::string>(node.at("password")),
             .database = value_to<unsigned>(node.at("database")),
             .weight = std::clamp(value_to<unsigned>(node.at("weight")), 1U, RedisNode::max_weight)});
    }
    return nodes;
}

double total_weight(const std::vector<RedisNode>& nodes) {
    double total = 0;
    for (const RedisNode& node : nodes) total += node.weight;
    return total;
}

}  // namespace

RingDocument RingDocument::changing_to(std::vector<RedisNode> wanted) const {
    // With no nodes so far there is nothing to move.
    if (nodes.empty())
        return {.lineage = lineage,
                .version = version + 1,
                .nodes = std::move(wanted),
                .last_change = "completed"};
    return {lineage, version + 1, RingState::syncing, nodes, std::move(wanted)};
}

RingDocument RingDocument::reloaded(std::vector<RedisNode> wanted) const {
    if (std::ranges::is_permutation(wanted, nodes)) return rolled_back("by a reload");
    // During an earlier switch, its new nodes are the ones that have been filled lately.
    const std::vector<RedisNode>& from = next.empty() ? nodes : next;
    if (from.empty() || wanted.empty())
        return {.version = version + 1, .nodes = std::move(wanted), .last_change = "completed"};
    return {0, version + 1, RingState::switching, from, std::move(wanted)};
}

RingDocument RingDocument::switching() const {
    return {lineage, version + 1, RingState::switching, nodes, next};
}

RingDocument RingDocument::completed() const {
    return {.lineage = lineage, .version = version + 1, .nodes = next, .last_change = "completed"};
}

RingDocument RingDocument::rolled_back(std::string_view why) const {
    return {.lineage = lineage,
            .version = version + 1,
            .nodes = nodes,
            .last_change = std::string("rolled back: ").append(why)};
}

std::string RingDocument::encode() const {
    return json::serialize(json::object{{"format", format},
                                        {"lineage", lineage},
                                        {"version", version},
                                        {"state", name_of(state)},
                                        {"nodes", encode_nodes(nodes)},
                                        {"next", encode_nodes(next)},
                                        {"epochs", json::value_from(epochs)},
                                        {"last_change", last_change}});
}

std::optional<RingDocument> RingDocument::decode(std::string_view text) try {
    const json::value root = json::parse(text);
    if (root.at("format") != format) return std::nullopt;
    RingDocument document{.lineage = value_to<std::uint64_t>(root.at("lineage")),
                          .version = value_to<std::uint64_t>(root.at("version")),
                          .nodes = decode_nodes(root.at("nodes")),
                          .next = decode_nodes(root.at("next")),
                          .epochs = value_to<std::map<std::string, std::uint64_t>>(root.at("epochs")),
                          .last_change = value_to<std::string>(root.at("last_change"))};
    const bool known =
        boost::describe::enum_from_string(root.at("state").as_string().c_str(), document.state);
    if (!known || document.next.empty() != (document.state == RingState::active)) return std::nullopt;
    return document;
} catch (const std::exception&) {
    return std::nullopt;
}

/// Take the virtual nodes of both rings together. A key stays if the next of them is in both rings, or if it
/// is in one and the other ring happens to choose the same node.
double moved_share(const std::vector<RedisNode>& from, const std::vector<RedisNode>& to) {
    double all = total_weight(from) + total_weight(to);
    double staying = 0;
    for (const RedisNode& before : from) {
        const auto after = std::ranges::find(to, before.name, &RedisNode::name);
        if (after == to.end()) continue;
        const auto [common, most] = std::minmax(before.weight, after->weight);
        all -= common;
        if (before.url() != after->url()) continue;
        staying += common + (most - common) * common / total_weight(before.weight == common ? from : to);
    }
    return 1 - staying / all;
}

}  // namespace levee::fleet
