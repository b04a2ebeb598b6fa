#include "store/placement.hpp"

#include <algorithm>

#include "ring/slots.hpp"

namespace levee::store {
namespace {

using ring::slot_count;

constexpr std::size_t cluster_logs = 3;

std::vector<ring::Member> members_of(const std::vector<config::RedisNode>& nodes) {
    std::vector<ring::Member> members;
    members.reserve(nodes.size());
    for (const config::RedisNode& node : nodes) members.push_back({node.name, node.weight});
    return members;
}

}  // namespace

Holders Placement::holders(ring::Position position, std::size_t count, std::size_t copies) const {
    Holders holders = candidates(position, count);
    for (std::size_t asked = count; !std::ranges::all_of(holders, &Holder::is_up);) {
        const bool all = holders.size() < asked;
        holders.erase(std::remove_if(holders.begin(), holders.end(), std::not_fn(&Holder::is_up)),
                      holders.end());
        if (all || holders.size() >= count) break;
        asked *= 2;
        holders = candidates(position, asked);
    }
    holders.resize(std::min(holders.size(), count));
    for (std::size_t rank = copies; rank < holders.size(); ++rank) holders[rank].extra = true;
    return holders;
}

RingPlacement::RingPlacement(std::vector<redis::Node*> nodes, const std::vector<config::RedisNode>& members)
    : ring_(members_of(members)) {
    nodes_ = std::move(nodes);
    shares_ = ring_.shares();
}

Holders RingPlacement::candidates(ring::Position position, std::size_t count) const {
    Holders holders;
    for (const std::size_t member : ring_.owners(position, count)) holders.push_back({nodes_[member]});
    return holders;
}

std::vector<LogSite> RingPlacement::logs() const {
    std::vector<LogSite> sites;
    sites.reserve(nodes_.size());
    for (redis::Node* node : nodes_) sites.push_back({{node}, node->number});
    return sites;
}

ClusterPlacement::ClusterPlacement(std::vector<redis::Node*> masters, std::size_t most_copies)
    : masters_(std::move(masters)), places_(std::max(most_copies, cluster_logs)) {
    for (redis::Node* master : masters_) {
        if (master == nullptr) continue;
        const auto index = static_cast<std::size_t>(std::ranges::find(nodes_, master) - nodes_.begin());
        if (index == nodes_.size()) nodes_.push_back(master);
        shares_.resize(nodes_.size());
        shares_[index] += 1.0 / slot_count;
    }
}

Holders ClusterPlacement::candidates(ring::Position position, std::size_t count) const {
    Holders holders;
    for (std::size_t place = 0; place < std::min(count, places_); ++place) {
        const std::size_t slot = (position % slot_count + place * slot_count / places_) % slot_count;
        holders.push_back({masters_[slot], ring::tag_of_slot(slot)});
    }
    return holders;
}

std::vector<LogSite> ClusterPlacement::logs() const {
    std::vector<LogSite> sites;
    for (std::size_t id = 0; id < cluster_logs; ++id) {
        const std::size_t slot = (2 * id + 1) * slot_count / (2 * cluster_logs);
        sites.push_back({{masters_[slot], ring::tag_of_slot(slot)}, id});
    }
    return sites;
}

}  // namespace levee::store
