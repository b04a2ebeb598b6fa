#pragma once

#include <boost/json/object.hpp>

namespace levee::cli {

/// On standard output: as JSON, or else a line for each member that says something.
void print(const boost::json::object& report, bool as_json);

}  // namespace levee::cli
