#pragma once

#include "cache/cache.hpp"

/// A purge works without deleting anything. These give back the space of what it killed, a little at a time.
namespace levee::cache {

Task<> sweep_memory(Worker& worker);

/// After the purges that this proxy was asked for.
Task<> sweep_redis(Worker& worker);

/// Where a purge named its keys, and nothing has to be searched for.
Task<> sweep_keys(Worker& worker, std::vector<std::string> keys);

}  // namespace levee::cache
