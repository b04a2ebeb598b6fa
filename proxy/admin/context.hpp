#pragma once

#include <functional>
#include <string>
#include <vector>

#include "fleet/member.hpp"
#include "server/workers.hpp"
#include "writes/courier.hpp"

namespace levee::admin {

struct Reloaded {
    std::string error;  ///< Then nothing has changed.
    std::vector<std::string>
        needs_restart;  ///< The settings that changed in the file, and not in the process.
};

/// The running proxy, as the admin listener's loop sees it.
struct Context {
    cache::Worker& worker;
    const server::Workers& workers;
    fleet::Member& member;
    writes::Courier& courier;
    std::function<Task<Reloaded>()> reload;

    /// Over the stats of every loop.
    template <class Get>
    std::int64_t sum(Get get) const {
        std::int64_t total = get(worker.stats);
        workers.each([&](const cache::Worker& other) { total += get(other.stats); });
        return total;
    }
};

}  // namespace levee::admin
