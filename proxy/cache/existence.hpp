#pragma once

#include "cache/cache.hpp"

/// Routes with `exists_in`.
namespace levee::cache {

/// Whether this is a GET or HEAD for an id that certainly does not exist.
bool asks_for_absent_id(const Worker& worker, const policy::Inquiry& inquiry);

/// Adds the id of what a 201 has created, before its client can ask for it. False if another proxy may
/// refuse it all the same.
Task<bool> note_created(Worker& worker, const policy::Inquiry& inquiry, const http::Response& response);

}  // namespace levee::cache
