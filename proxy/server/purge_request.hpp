#pragma once

#include "cache/cache.hpp"

namespace levee::server {

/// Answers a PURGE, BAN or PURGEKEYS on the public listener. None of them ever reaches the origin.
Task<> answer_purge(cache::Exchange exchange);

}  // namespace levee::server
