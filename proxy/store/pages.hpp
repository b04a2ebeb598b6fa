#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

/// Memory by whole pages, and huge ones where the system has them.
namespace levee::store::pages {

/// What a block of this size takes up.
std::size_t footprint(std::size_t size);

/// A block that can be lent to sockets. No address is handed out twice while it has the same pages, so a
/// socket that still refers to a freed body goes on seeing that body. Nothing if the block is too large, or
/// the system has no more to give.
void* take(std::size_t size);

void give_back(void* block, std::size_t size);

/// From the heap, for `std::free`. Throws std::bad_alloc.
void* allocate_table(std::size_t size);

struct FreeTable {
    void operator()(void* table) const { std::free(table); }
};

template <class T>
using Table = std::unique_ptr<T[], FreeTable>;

/// For an array that is read at random, where small pages would cost a second miss for each read.
template <class T>
Table<T> make_table(std::size_t count) {
    Table<T> table(static_cast<T*>(allocate_table(count * sizeof(T))));
    std::uninitialized_value_construct_n(table.get(), count);
    return table;
}

}  // namespace levee::store::pages
