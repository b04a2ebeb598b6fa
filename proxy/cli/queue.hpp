#pragma once

#include "cli/remote.hpp"

/// `levee queue`. Each returns the exit status.
namespace levee::cli {

int show_backlog(const Remote& remote);
int show_dead_letters(const Remote& remote);

}  // namespace levee::cli
