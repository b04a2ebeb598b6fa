#include "store/layout.hpp"

#include <algorithm>
#include <cmath>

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
        if (std::ranges::count(all, node) == 0) all.push_back(node);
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

double moved_share(const Placement& from, const Placement& to) {
    const std::vector<ring::Position> ends = boundaries_of(from, to);
    double share = 0;
    for (std::size_t index = 0; index < ends.size(); ++index) {
        const ring::Position length = ends[index] - ends[(index + ends.size() - 1) % ends.size()];
        if (joined(from.candidates(ends[index], 1), to.candidates(ends[index], 1)).size() > 1) {
            share += std::ldexp(static_cast<double>(length), -64);
        }
    }
    return share;
}

}  // namespace levee::store
