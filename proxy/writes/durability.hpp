#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace levee::writes {

/// What would make a node lose a write that it has acknowledged, with the setting to change; or nothing.
/// `info` is its INFO, and `appendfsync` that setting if it can be read or has been stated.
std::string find_risk(std::string_view info, std::optional<std::string_view> appendfsync);

bool is_rewriting(std::string_view info);

}  // namespace levee::writes
