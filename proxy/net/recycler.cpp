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
    std::size_t room = 0;
};

/// Without a destructor, reaching them takes no check of whether the thread has set them up.
thread_local std::array<Shelf, std::bit_width(largest)> shelves;

Shelf& shelf_for(std::size_t capacity) {
    return shelves[static_cast<std::size_t>(std::countr_zero(capacity))];
}

struct Tenancy {
    Tenancy() {
        for (Shelf& shelf : shelves) shelf.room = bytes_a_shelf;
    }

    ~Tenancy() {
        for (Shelf& shelf : shelves) {
            while (shelf.latest != nullptr)
                ::operator delete(std::exchange(shelf.latest, shelf.latest->next));
            shelf.room = 0;
        }
    }
};

/// A thread keeps blocks only once it has asked for one.
[[gnu::noinline]] void* allocate(std::size_t capacity) {
    thread_local const Tenancy tenancy;
    return ::operator new(capacity);
}

}  // namespace

std::size_t capacity_for(std::size_t size) {
    return size > largest ? size : std::bit_ceil(size < smallest ? smallest : size);
}

void* take(std::size_t size) {
    const std::size_t capacity = capacity_for(size);
    if (capacity > largest || shelf_for(capacity).latest == nullptr) return allocate(capacity);
    Shelf& shelf = shelf_for(capacity);
    shelf.room += capacity;
    __builtin_prefetch(shelf.latest->next);
    return std::exchange(shelf.latest, shelf.latest->next);
}

void give_back(void* block, std::size_t size) noexcept {
    const std::size_t capacity = capacity_for(size);
    if (capacity > largest || shelf_for(capacity).room < capacity) return ::operator delete(block);
    Shelf& shelf = shelf_for(capacity);
    shelf.room -= capacity;
    shelf.latest = new (block) Spare{shelf.latest};
}

}  // namespace levee::net::recycler
