#pragma once

#include <cstddef>

/// Memory that can be lent to sockets. No address is handed out twice while it has the same pages, so a
/// socket that still refers to a freed body goes on seeing that body.
namespace levee::store::pages {

/// What a block of this size takes up.
std::size_t footprint(std::size_t size);

/// Nothing if the block is too large, or the system has no more to give.
void* take(std::size_t size);

void give_back(void* block, std::size_t size);

}  // namespace levee::store::pages
