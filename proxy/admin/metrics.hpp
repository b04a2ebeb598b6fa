#pragma once

#include <string>

#include "server/workers.hpp"

namespace levee::admin {

/// In the Prometheus text format.
std::string metrics(const cache::Cache& cache, const server::Workers& workers);

}  // namespace levee::admin
