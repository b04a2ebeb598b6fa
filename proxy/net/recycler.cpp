#include "net/recycler.hpp"

#include <array>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

namespace levee::net::recycler {
namespace {

/// Small blocks come in the heap's own sizes, which are multiples of 16 plus 8, and larger ones in powers of
/// two.
constexpr std::size_t step = 16;
constexpr std::size_t largest_small = 1024 + step / 2;
constexpr std::size_t largest = std::size_t{256} * 1024;

/// Of each size, a thread keeps no more than either. A turn of a busy loop begins about that many requests.
constexpr std::size_t blocks_a_shelf = 128;
constexpr std::size_t bytes_a_shelf = 2 * largest;

struct Spare {
    Spare* next;
};

struct Shelf {
    Spare* latest = nullptr;
    std::size_t count = 0;
};

constexpr std::size_t place_of(std::size_t capacity) {
    if (capacity <= largest_small) return capacity / step;
    return largest_small / step + static_cast<std::size_t>(std::countr_zero(capacity));
}

/// Without a destructor, reaching them takes no check of whether the thread has set them up.
thread_local std::array<Shelf, place_of(largest) + 1> shelves;
thread_local bool keeps_blocks = false;

struct Tenancy {
    Tenancy() { keeps_blocks = true; }

    ~Tenancy() {
        keeps_blocks = false;
        for (Shelf& shelf : shelves) {
            while (shelf.latest != nullptr) std::free(std::exchange(shelf.latest, shelf.latest->next));
        }
    }
};

/// A thread keeps blocks only once it has asked for one.
[[gnu::noinline]] void* allocate(std::size_t capacity) {
    thread_local const Tenancy tenancy;
    void* block = std::malloc(capacity);
    if (block == nullptr) throw std::bad_alloc();
    return block;
}

}  // namespace

std::size_t capacity_for(std::size_t size) {
    if (size <= largest_small) return (size + step / 2 - 1) / step * step + step / 2;
    return size > largest ? size : std::bit_ceil(size);
}

void* take(std::size_t size) {
    const std::size_t capacity = capacity_for(size);
    if (capacity > largest) return allocate(capacity);
    Shelf& shelf = shelves[place_of(capacity)];
    if (shelf.latest == nullptr) return allocate(capacity);
    --shelf.count;
    __builtin_prefetch(shelf.latest->next);
    return std::exchange(shelf.latest, shelf.latest->next);
}

void give_back(void* block, std::size_t size) noexcept {
    const std::size_t capacity = capacity_for(size);
    if (capacity > largest || !keeps_blocks) return std::free(block);
    Shelf& shelf = shelves[place_of(capacity)];
    if (shelf.count == blocks_a_shelf || shelf.count * capacity >= bytes_a_shelf) return std::free(block);
    ++shelf.count;
    shelf.latest = new (block) Spare{shelf.latest};
}

}  // namespace levee::net::recycler

#ifndef __SANITIZE_ADDRESS__  // It must see every object's life.

using namespace levee::net::recycler;

// All small objects are recycled. Were a fill's to go back to the heap, entries would be cut from their space
// and leave holes that waste a tenth of the cache's memory.
void* operator new(std::size_t size) {
    return size <= largest_small ? take(size) : allocate(size);
}

// A preloaded allocator would bring its own, whose blocks may be too small for their shelf.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    return std::malloc(size <= largest_small ? capacity_for(size) : size);
}

void operator delete(void* block, std::size_t size) noexcept {
    if (size <= largest_small && block != nullptr) return give_back(block, size);
    std::free(block);
}

void operator delete(void* block) noexcept {
    std::free(block);
}

#endif
