#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "cache/cache.hpp"
#include "writes/nodes.hpp"

/// Where stored writes go. The file may have changed since they were accepted, or differ between proxies.
namespace levee::writes {

struct Way {
    const policy::Route* route = nullptr;  ///< None if it is gone.
    std::size_t origin = 0;
};

/// What is stored with a route's writes: its origin's servers, a line each.
std::string origin_note(const cache::Worker& worker, const policy::Route& route);

/// Nothing if neither the route nor its origin is in this file. Then the writes wait.
std::optional<Way> way_of_counter(const cache::Worker& worker, const Backlog& counter);
std::optional<Way> way_of_queue(const cache::Worker& worker, const Backlog& queue);

}  // namespace levee::writes
