#pragma once

#include <string>
#include <string_view>

namespace levee::net {

std::string to_base64(std::string_view bytes);

/// Empty if the text is malformed.
std::string from_base64(std::string_view text);

}  // namespace levee::net
