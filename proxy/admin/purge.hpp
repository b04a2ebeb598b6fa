#pragma once

#include "admin/answer.hpp"
#include "cache/cache.hpp"

namespace levee::admin {

/// For any of `{"urls": [], "prefixes": [], "tags": [], "all": true}`, and `"soft": true`.
Task<Answer> purge(cache::Worker& worker, const boost::json::object& question);

}  // namespace levee::admin
