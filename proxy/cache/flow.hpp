#pragma once

#include "cache/cache.hpp"

namespace levee::cache {

/// Answers a request that takes no waiting: a hit in memory. It allocates nothing. False if it is not one.
bool answer_now(const Exchange& exchange);

/// Answers any request.
Task<> answer(const Exchange& exchange);

}  // namespace levee::cache
