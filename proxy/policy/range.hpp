#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/selection.hpp"

namespace levee::policy {

/// What the value of a Range field takes from a body of this size (RFC 9110, 14.1).
Selection select_range(std::string_view range, std::uint64_t size);

/// Appends the Content-Range field for a range, satisfiable or not.
void append_content_range(std::string& out, const Selection& selection, std::uint64_t size);

}  // namespace levee::policy
