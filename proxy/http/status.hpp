#pragma once

#include <string_view>

namespace levee::http {

/// The reason phrase of a registered status. Empty for any other.
std::string_view usual_reason(int status);

}  // namespace levee::http
