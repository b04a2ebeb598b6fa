#pragma once

#include "admin/call.hpp"

namespace levee::admin {

/// For `{"url": ..., "headers": ["Name: value"]}`: the route, the key, its nodes, what the tiers hold, and
/// why the response is or is not cached. Unless a tier has it fresh, this asks the origin once, and stores
/// nothing.
Task<Answer> explain(Call& call);

}  // namespace levee::admin
