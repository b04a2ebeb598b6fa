#include "cli/print.hpp"

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace levee::cli {
namespace {

std::string text_of(const boost::json::value& value) {
    if (value.is_string()) return std::string(value.get_string());
    if (value.is_bool()) return value.get_bool() ? "yes" : "no";
    if (!value.is_array()) return boost::json::serialize(value);
    std::string list;
    for (const boost::json::value& item : value.get_array())
        list.append(list.empty() ? "" : ", ").append(text_of(item));
    return list;
}

}  // namespace

void print(const boost::json::object& report, bool as_json) {
    if (as_json) return fmt::print("{}\n", boost::json::serialize(report));
    for (const auto& member : report) {
        const std::string text = text_of(member.value());
        if (!text.empty()) fmt::print("{:<13}{}\n", std::string_view(member.key()), text);
    }
}

}  // namespace levee::cli
