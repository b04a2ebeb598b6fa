#pragma once

#include "config/load.hpp"

namespace levee::cli {

/// Serves until SIGTERM or SIGINT, and then until the open requests have ended. Throws std::runtime_error if
/// it cannot start.
void run_proxy(const config::Flags& flags);

}  // namespace levee::cli
