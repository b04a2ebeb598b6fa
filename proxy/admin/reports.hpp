#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "server/workers.hpp"

namespace levee::admin {

boost::json::object health(const cache::Cache& cache, server::Phase phase);
boost::json::object ring(const cache::Cache& cache);
boost::json::object hot_keys(const cache::Cache& cache);

/// The names of the nodes that hold a key.
boost::json::array nodes_of(const cache::Cache& cache, ring::Position position, bool hot);

/// A URL as JSON can carry it: with the bytes beyond ASCII percent-encoded.
std::string printable(std::string_view url);

}  // namespace levee::admin
