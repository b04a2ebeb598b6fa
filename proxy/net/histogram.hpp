#pragma once

#include <algorithm>
#include <array>
#include <chrono>

#include "net/counter.hpp"

namespace levee::net {

/// Durations that one thread observes and any may read.
struct Histogram {
    using Micros = std::chrono::microseconds;

    /// The upper bounds of the buckets but the last.
    static constexpr std::array<std::int64_t, 15> bounds{
        250,     500,     1'000,   2'500,     5'000,     10'000,     25'000,    50'000,
        100'000, 250'000, 500'000, 1'000'000, 2'500'000, 10'000'000, 60'000'000};

    void observe(Micros duration) {
        buckets[static_cast<std::size_t>(std::ranges::lower_bound(bounds, duration.count()) - bounds.begin())]
            .add();
        sum.add(std::max<std::int64_t>(duration.count(), 0));
    }

    std::array<Counter, bounds.size() + 1> buckets;
    Counter sum;
};

}  // namespace levee::net
