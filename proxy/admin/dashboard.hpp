#pragma once

#include <optional>
#include <string_view>

#include "admin/answer.hpp"

namespace levee::admin {

/// One of the dashboard's files, if it is at this path. They hold no data, so they need no token.
std::optional<Answer> dashboard_file(std::string_view path);

}  // namespace levee::admin
