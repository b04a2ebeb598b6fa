#include "store/placement.hpp"

#include <algorithm>

#include <fmt/compile.h>

namespace levee::store {
namespace {

std::vector<ring::Member> members_of(const config::Redis& redis) {
    std::vector<ring::Member> members;
    members.reserve(redis.nodes.size());
    for (const config::RedisNode& node : redis.nodes) members.push_back({node.name, node.weight});
    return members;
}

}  // namespace

Placement::Placement(const config::Config& config, const std::vector<redis::Script>& scripts)
    : settings_(config.redis),
      hot_copies_(std::max(config.hot_keys.copies, config.redis.copies)),
      ring_(members_of(config.redis)) {
    for (const config::RedisNode& node : settings_.nodes) nodes_.emplace_back(node, settings_, scripts);
}

ring::Owners Placement::nodes_for(ring::Position position, bool hot) const {
    const std::size_t wanted = hot ? hot_copies_ : copies();
    const auto is_down = [&](std::size_t index) { return !nodes_[index].up(); };
    ring::Owners owners = ring_.owners(position, wanted);
    if (std::ranges::none_of(owners, is_down)) return owners;

    const auto down = std::ranges::count_if(nodes_, [](const redis::Node& node) { return !node.up(); });
    owners = ring_.owners(position, wanted + static_cast<std::size_t>(down));
    owners.erase(std::remove_if(owners.begin(), owners.end(), is_down), owners.end());
    owners.resize(std::min(owners.size(), wanted));
    return owners;
}

std::string Placement::key_name(char kind, ring::Position position) const {
    return fmt::format(FMT_COMPILE("{}:{}:{{{:016x}}}"), settings_.key_namespace, kind, position);
}

}  // namespace levee::store
