#pragma once

#include <string>
#include <vector>

#include <boost/json/object.hpp>

namespace levee::cli {

/// On standard output: as JSON, or else a line for each member that says something.
void print(const boost::json::object& report, bool as_json);

using Table = std::vector<std::vector<std::string>>;

/// In columns as wide as their cells.
void print_table(const Table& table);

}  // namespace levee::cli
