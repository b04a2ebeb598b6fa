#include "writes/roll.hpp"

#include <fmt/core.h>

#include "config/load.hpp"
#include "net/log.hpp"

namespace levee::writes {
namespace {

/// No password is stored, so it is tried with that of the node that lists it.
std::optional<config::RedisNode> listed_node(std::string_view name, std::string_view url,
                                             const WriteNode& keeper) try {
    config::RedisNode node =
        config::load_redis_nodes({{{"name", std::string(name)}, {"url", std::string(url)}}}).front();
    node.user = keeper.redis.config.user;
    node.password = keeper.redis.config.password;
    return node;
} catch (const config::Error&) {
    return std::nullopt;
}

std::string url_of(const WriteNode& node) {
    return config::RedisNode{.address = node.redis.config.address, .database = node.redis.config.database}
        .url();
}

}  // namespace

Task<bool> call_roll(Writer& writer, WriteNode& keeper) {
    WriteNodes& nodes = writer.nodes;
    redis::Connection& connection = writer.connections[keeper.redis];
    const redis::Reply roll = co_await connection.send("HGETALL", nodes.nodes_key);
    if (!roll.ok()) co_return false;

    std::map<std::string_view, std::string_view> urls;
    for (std::size_t at = 0; at + 1 < roll.size(); at += 2) urls[roll[at].text()] = roll[at + 1].text();
    for (const WriteNode* node : nodes.all()) {
        const std::string& name = node->redis.config.name;
        const bool may_hold_writes = !node->draining || (node->redis.up() && !node->survey.is_empty());
        const bool outdated = !urls.contains(name) || (!node->draining && urls[name] != url_of(*node));
        if (may_hold_writes && outdated) connection.send("HSET", nodes.nodes_key, name, url_of(*node));
    }

    bool adopted = false;
    for (const auto& [name, url] : urls) {
        const std::optional<config::RedisNode> node = listed_node(name, url, keeper);
        if (!node || !nodes.adopt(*node)) continue;
        log::info(
            fmt::format("write node {} is not in writes.nodes, but may hold writes: draining it", name));
        adopted = true;
    }
    co_return adopted;
}

void strike_off_roll(Writer& writer, const WriteNode& drained) {
    for (WriteNode* keeper : writer.nodes.all()) {
        if (keeper->redis.up())
            writer.connections[keeper->redis].send("HDEL", writer.nodes.nodes_key, drained.redis.config.name);
    }
}

}  // namespace levee::writes
