#include "net/recycler.hpp"

#include <array>
#include <bit>
#include <new>
#include <utility>

namespace levee::net::recycler {
namespace {

/// Blocks are kept by powers of two, from 128 bytes to 256 KiB, and up to 512 KiB of each.
constexpr std::size_t smallest = 128;
constexpr std::size_t largest = std::size_t{256} * 1024;
constexpr std::size_t bytes_a_shelf = 2 * largest;

struct Spare {
    Spare* next;
};

struct Shelf {
    Spare* latest = nullptr;
    std::size_t bytes = 0;

    ~Shelf() {
        while (latest != nullptr) ::operator delete(std::exchange(latest, latest->next));
    }
};

Shelf& shelf_for(std::size_t capacity) {
    thread_local std::array<Shelf, std::bit_width(largest)> shelves;
    return shelves[static_cast<std::size_t>(std::countr_zero(capacity))];
}

}  // namespace

std::size_t capacity_for(std::size_t size) {
    return size > largest ? size : std::bit_ceil(size < smallest ? smallest : size);
}

void* take(std::size_t size) {
    const std::size_t capacity = capacity_for(size);
    if (capacity > largest) return ::operator new(capacity);
    Shelf& shelf = shelf_for(capacity);
    if (shelf.latest == nullptr) return ::operator new(capacity);
    shelf.bytes -= capacity;
    return std::exchange(shelf.latest, shelf.latest->next);
}

void give_back(void* block, std::size_t size) noexcept {
    const std::size_t capacity = capacity_for(size);
    if (capacity > largest) return ::operator delete(block);
    Shelf& shelf = shelf_for(capacity);
    if (shelf.bytes >= bytes_a_shelf) return ::operator delete(block);
    shelf.bytes += capacity;
    shelf.latest = new (block) Spare{shelf.latest};
}

}  // namespace levee::net::recycler
