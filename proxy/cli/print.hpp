#pragma once

#include <string>
#include <vector>

#include <boost/json/object.hpp>

namespace levee::cli {

/// A string without its quotes, a list with commas.
std::string plain_text(const boost::json::value& value);

/// On standard output: as JSON, or else a line for each member that says something.
void print(const boost::json::object& report, bool as_json);

using Table = std::vector<std::vector<std::string>>;

/// In columns as wide as their cells.
void print_table(const Table& table);

}  // namespace levee::cli
