#include "net/log.hpp"

#include <algorithm>
#include <string>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace levee::log {
namespace {

spdlog::logger& logger() {
    static spdlog::logger only = [] {
        spdlog::logger made("levee", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
        return made;
    }();
    return only;
}

void write(spdlog::level::level_enum level, std::string_view line) {
    // Lines quote what peers said, which must not forge lines or drive a terminal.
    std::string text(line);
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    logger().log(level, spdlog::string_view_t(text));
}

}  // namespace

void info(std::string_view line) {
    write(spdlog::level::info, line);
}

void warn(std::string_view line) {
    write(spdlog::level::warn, line);
}

void silence() {
    logger().set_level(spdlog::level::off);
}

}  // namespace levee::log
