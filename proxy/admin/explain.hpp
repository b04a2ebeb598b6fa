#pragma once

#include "admin/answer.hpp"
#include "cache/cache.hpp"

namespace levee::admin {

/// For `{"url": ..., "headers": ["Name: value"]}`: the route, the key, its nodes, what the tiers hold, and
/// why the response is or is not cached. Unless a tier has it fresh, this asks the origin once, and stores
/// nothing.
Task<Answer> explain(cache::Worker& worker, const boost::json::object& question);

}  // namespace levee::admin
