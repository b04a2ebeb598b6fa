#pragma once

#include <vector>

#include "fleet/protocol.hpp"
#include "store/layout.hpp"

/// A filter has a copy wherever there is a purge log.
namespace levee::fleet {

/// Those of both rings during a change, each once.
std::vector<store::LogSite> sites_of(const store::Layout& layout);

/// Whether the sites with these ids make a quorum on that ring, or on every ring.
bool are_enough(const std::vector<std::size_t>& ids, const std::vector<store::LogSite>& ring,
                std::size_t Quorum::* needed);
bool are_enough(const std::vector<std::size_t>& ids, const store::Layout& layout,
                std::size_t Quorum::* needed);

}  // namespace levee::fleet
