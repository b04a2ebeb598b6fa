#pragma once

#include <string_view>

/// Lines for the operator, on standard error.
namespace levee::log {

void info(std::string_view line);
void warn(std::string_view line);

/// For a command that reports its failures itself.
void silence();

}  // namespace levee::log
