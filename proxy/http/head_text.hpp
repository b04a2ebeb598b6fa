#pragma once

#include <optional>
#include <string_view>

#include "http/message.hpp"

/// Reading heads that the proxy itself has serialised, and that therefore need no checking.
namespace levee::http {

int status_in(std::string_view head);
std::string_view reason_in(std::string_view head);

/// All that follows the status line.
std::string_view field_lines(std::string_view head);

/// Cuts the next field off such lines.
Field take_field(std::string_view& lines);

/// The first field of that name in a head.
std::optional<std::string_view> find_field(std::string_view head, std::string_view name);

}  // namespace levee::http
