#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/section.hpp"

namespace levee::config {

/// Reads the listed routes and appends the one that matches everything. Each starts from `defaults` and the
/// first of `origins`; an origin that differs from all those is added to them.
policy::Routes read_routes(const std::vector<Value>& listed, const policy::Rules& defaults,
                           std::vector<Origin>& origins);

Keys route_keys();

}  // namespace levee::config
