#pragma once

#include <string>
#include <string_view>

#include "http/coding.hpp"

namespace levee::cache {

/// Empty if the result would be no shorter.
std::string encode(http::Coding coding, std::string_view body);

}  // namespace levee::cache
