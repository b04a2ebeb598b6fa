#pragma once

#include "cli/remote.hpp"

/// The dashboard in a terminal. Each returns the exit status.
namespace levee::cli {

/// Since the proxy's start. It is incomplete if the proxy is degraded.
int show_status(const Remote& remote);

/// Each second, so many times; with 0, until it is interrupted.
int show_top(const Remote& remote, unsigned times);

}  // namespace levee::cli
