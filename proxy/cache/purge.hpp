#pragma once

#include <string>

#include "cache/cache.hpp"
#include "policy/purge_order.hpp"

namespace levee::cache {

struct Purged {
    std::string refusal;  ///< What is wrong with the order, if anything.
    bool complete = false;
};

Task<Purged> purge(Worker& worker, const policy::PurgeOrder& order);

}  // namespace levee::cache
