#include "cli/print.hpp"

#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace levee::cli {
std::string plain_text(const boost::json::value& value) {
    if (value.is_string()) return std::string(value.get_string());
    if (value.is_bool()) return value.get_bool() ? "yes" : "no";
    if (!value.is_array()) return boost::json::serialize(value);
    std::string list;
    for (const boost::json::value& item : value.get_array())
        list.append(list.empty() ? "" : ", ").append(plain_text(item));
    return list;
}

void print(const boost::json::object& report, bool as_json) {
    if (as_json) return fmt::print("{}\n", boost::json::serialize(report));
    for (const auto& member : report) {
        const std::string text = plain_text(member.value());
        if (!text.empty()) fmt::print("{:<15}{}\n", std::string_view(member.key()), text);
    }
}

void print_table(const Table& table) {
    std::vector<std::size_t> widths(table.front().size());
    for (const auto& row : table) {
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    for (const auto& row : table) {
        for (std::size_t column = 0; column + 1 < row.size(); ++column)
            fmt::print("{:<{}}  ", row[column], widths[column]);
        fmt::print("{}\n", row.back());
    }
}

}  // namespace levee::cli
