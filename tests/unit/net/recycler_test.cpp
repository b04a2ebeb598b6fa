#include "net/recycler.hpp"

#include <cstring>

#include "kit/catch.hpp"

namespace levee::net::recycler {
namespace {

// A block from the wrong shelf would be too small, which the sanitizer reports.
TEST_CASE("a block holds its capacity, and is the next to be taken with that size") {
    for (std::size_t size = 0; size < 600'000; size += size < 2100 ? 1 : size / 3) {
        CAPTURE(size);
        const std::size_t capacity = capacity_for(size);
        REQUIRE(capacity >= size);
        REQUIRE(capacity_for(capacity) == capacity);

        void* block = take(size);
        std::memset(block, 'x', capacity);
        give_back(block, capacity);
        if (capacity > std::size_t{256} * 1024) continue;
        REQUIRE(take(size) == block);
        give_back(block, size);
    }
}

}  // namespace
}  // namespace levee::net::recycler
