#pragma once

#include <boost/json/array.hpp>

#include "admin/call.hpp"

namespace levee::admin {

Task<Answer> get_hot_keys(Call& call);

/// The names of the nodes that hold a key.
boost::json::array nodes_of(const store::Layout& layout, ring::Position position, bool hot);

}  // namespace levee::admin
