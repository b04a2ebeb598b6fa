#pragma once

#include <boost/json/array.hpp>

#include "admin/call.hpp"

namespace levee::admin {

Task<Answer> get_health(Call& call);
Task<Answer> get_hot_keys(Call& call);

/// The names of the nodes that hold a key.
boost::json::array nodes_of(const store::Layout& layout, ring::Position position, bool hot);

/// Text as JSON can carry it: with the bytes beyond ASCII percent-encoded.
std::string printable(std::string_view text);

}  // namespace levee::admin
