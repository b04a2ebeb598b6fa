#pragma once

#include "admin/call.hpp"

namespace levee::admin {

/// In the Prometheus text format.
Task<Answer> get_metrics(Call& call);

}  // namespace levee::admin
