#pragma once

#include <cstddef>

/// Buffers, coroutine frames and small objects come and go with every request. Each thread keeps a few of
/// those that went, and hands out the latest first, while it is still in the processor's cache.
namespace levee::net::recycler {

/// How much a block that is asked for with this size really holds.
std::size_t capacity_for(std::size_t size);

void* take(std::size_t size);

/// On any thread, with the size that it was taken with or its capacity.
void give_back(void* block, std::size_t size) noexcept;

}  // namespace levee::net::recycler
