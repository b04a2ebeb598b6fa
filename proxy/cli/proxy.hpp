#pragma once

#include "config/config.hpp"

namespace levee::cli {

/// Serves until SIGTERM or SIGINT, and then until the open requests have ended. Throws std::runtime_error if
/// it cannot start.
void run_proxy(config::Config config);

}  // namespace levee::cli
