#pragma once

#include <string>
#include <vector>

#include "cache/cache.hpp"

namespace levee::cache {

/// Drops these keys from this process and from Redis, and then tells the other proxies, without waiting for
/// them.
Task<> invalidate(Worker& worker, std::vector<std::string> keys);

/// Hears what the other proxies invalidate.
redis::Subscription invalidations(Cache& cache);

}  // namespace levee::cache
