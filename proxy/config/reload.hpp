#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"

namespace levee::config {

/// Gives `next` the running values of the settings that take a restart, and returns the keys of those that
/// it would have changed.
std::vector<std::string> keep_fixed_settings(const Config& running, Config& next);

}  // namespace levee::config
