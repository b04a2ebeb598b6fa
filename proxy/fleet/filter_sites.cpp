#include "fleet/filter_sites.hpp"

#include <algorithm>

namespace levee::fleet {

using store::LogSite;

std::vector<LogSite> sites_of(const store::Layout& layout) {
    std::vector<LogSite> sites;
    for (const std::vector<LogSite>& ring : layout.logs()) {
        std::ranges::copy_if(ring, std::back_inserter(sites), [&](const LogSite& site) {
            return !std::ranges::contains(sites, site.id, &LogSite::id);
        });
    }
    return sites;
}

bool are_enough(const std::vector<std::size_t>& ids, const std::vector<LogSite>& ring,
                std::size_t Quorum::* needed) {
    const auto among =
        std::ranges::count_if(ring, [&](const LogSite& site) { return std::ranges::contains(ids, site.id); });
    return static_cast<std::size_t>(among) >= Quorum::of(ring.size()).*needed;
}

bool are_enough(const std::vector<std::size_t>& ids, const store::Layout& layout,
                std::size_t Quorum::* needed) {
    return std::ranges::all_of(layout.logs(),
                               [&](const auto& ring) { return are_enough(ids, ring, needed); });
}

}  // namespace levee::fleet
