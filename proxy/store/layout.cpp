#include "store/layout.hpp"

#include <algorithm>

namespace levee::store {
namespace {

Holders joined(Holders first, const Holders& second) {
    for (const Holder& holder : second) {
        const auto same = std::ranges::find(first, holder);
        if (same == first.end()) {
            first.push_back(holder);
        } else {
            same->extra = same->extra && holder.extra;
        }
    }
    return first;
}

}  // namespace

Holders Layout::writers(ring::Position position, bool hot) const {
    const std::size_t count = hot ? hot_copies : copies;
    Holders holders = current->holders(position, count, copies);
    return next ? joined(std::move(holders), next->holders(position, count, copies)) : holders;
}

Holders Layout::readers(ring::Position position, bool hot) const {
    const std::size_t count = hot ? hot_copies : copies;
    Holders holders = current->holders(position, count, copies);
    if (state != RingState::switching) return holders;
    for (Holder& holder : holders) holder.fallback = true;
    return joined(next->holders(position, count, copies), holders);
}

Holders Layout::movers(ring::Position position) const {
    const Holders before = current->candidates(position, copies);
    const Holders after = next->candidates(position, copies);
    if (before == after || joined(before, after).size() == before.size()) return {};
    return writers(position, false);
}

Holders Layout::rightful(ring::Position position, bool hot) const {
    const std::size_t count = hot ? hot_copies : copies;
    Holders holders = current->candidates(position, count);
    return next ? joined(std::move(holders), next->candidates(position, count)) : holders;
}

bool Layout::is_switching(ring::Position position) const {
    if (state != RingState::switching) return false;
    return joined(current->holders(position, 1, 1), next->holders(position, 1, 1)).size() > 1;
}

std::vector<redis::Node*> Layout::nodes() const {
    std::vector<redis::Node*> all = current->nodes();
    if (!next) return all;
    for (redis::Node* node : next->nodes()) {
        if (!std::ranges::contains(all, node)) all.push_back(node);
    }
    return all;
}

std::vector<std::vector<LogSite>> Layout::logs() const {
    std::vector<std::vector<LogSite>> rings{current->logs()};
    if (next) rings.push_back(next->logs());
    std::erase_if(rings, [](const auto& sites) { return sites.empty(); });
    return rings;
}

std::vector<ring::Position> boundaries_of(const Placement& one, const Placement& other) {
    std::vector<ring::Position> ends;
    std::ranges::set_union(one.boundaries(), other.boundaries(), std::back_inserter(ends));
    return ends;
}

}  // namespace levee::store
