#include "store/topology.hpp"

#include <charconv>

#include <fmt/compile.h>

namespace levee::store {

Topology::Topology(const config::Config& config, std::vector<redis::Script> scripts)
    : settings(config.redis),
      hot_copies(std::max(config.hot_keys.copies, settings.copies)),
      nodes(settings, std::move(scripts)) {
    set_layout({.current = ring_of({})});
}

std::shared_ptr<const Layout> Topology::layout() const {
    const std::scoped_lock lock(mutex_);
    return layout_;
}

void Topology::set_layout(Layout layout) {
    layout.copies = settings.copies;
    layout.hot_copies = hot_copies;
    in_use_ = layout.has_logs();
    const std::scoped_lock lock(mutex_);
    layout_ = std::make_shared<const Layout>(std::move(layout));
    ++generation_;
}

std::shared_ptr<const Placement> Topology::ring_of(const std::vector<config::RedisNode>& members) {
    std::vector<redis::Node*> listed;
    listed.reserve(members.size());
    for (const config::RedisNode& member : members) listed.push_back(&nodes.get(member));
    return std::make_shared<RingPlacement>(std::move(listed), members);
}

std::string Topology::key_name(char kind, ring::Position position, const Holder& at) const {
    if (at.tag.empty())
        return fmt::format(FMT_COMPILE("{}:{}:{{{:016x}}}"), settings.key_namespace, kind, position);
    return fmt::format(FMT_COMPILE("{}:{}:{{{}}}{:016x}"), settings.key_namespace, kind, at.tag, position);
}

std::optional<ring::Position> Topology::position_in(std::string_view key_name) {
    const std::string_view digits = key_name.substr(key_name.rfind('{') + 1, 16);
    ring::Position position = 0;
    if (std::from_chars(digits.begin(), digits.end(), position, 16).ptr - digits.begin() != 16)
        return std::nullopt;
    return position;
}

}  // namespace levee::store
