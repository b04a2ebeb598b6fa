#pragma once

#include "origin/origin.hpp"

namespace levee::origin {

/// Asks each of the origin's servers for its `health_check` path, for as long as `wanted`. One that fails
/// twice in a row is asked last by every worker, until it passes.
void start_health_checks(net::Loop& loop, Origin& origin, const std::function<bool()>& wanted);

}  // namespace levee::origin
