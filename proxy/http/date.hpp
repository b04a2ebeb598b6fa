#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace levee {

/// Wall-clock time, which HTTP and the proxies of a fleet have in common.
using Time = std::chrono::sys_time<std::chrono::microseconds>;
using Duration = std::chrono::milliseconds;

}  // namespace levee

namespace levee::http {

/// Reads any of the three forms in RFC 9110, 5.6.7. `now` places a two-digit year.
std::optional<Time> parse_date(std::string_view text, Time now);

void append_date(std::string& out, Time time);

}  // namespace levee::http
