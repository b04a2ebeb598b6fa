#pragma once

#include <cstdint>

namespace levee::store {

/// A moment on the fleet's logical clock, which orders fetches and purges.
enum class Stamp : std::uint64_t {};

constexpr Stamp after(Stamp stamp) {
    return Stamp{static_cast<std::uint64_t>(stamp) + 1};
}

/// Where a fetch began among the purges: by the fleet's clock, and by the count of changes to this
/// process's own table of them.
struct Mark {
    Stamp stamp{};
    std::uint64_t version = 0;
};

}  // namespace levee::store
