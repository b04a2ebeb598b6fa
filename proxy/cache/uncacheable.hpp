#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "policy/inquiry.hpp"

namespace levee::cache {

/// The keys whose responses lately could not be shared, so that their requests need not wait for each other.
/// Requests with and without credentials are told apart. It has a fixed size, and forgets when it must.
class Uncacheable {
public:
    static constexpr std::chrono::seconds remembered_for{30};

    explicit Uncacheable(std::uint64_t seed) : seed_(seed), slots_(slot_count) {}

    bool has(const policy::Inquiry& inquiry, Time now) const;
    void mark(const policy::Inquiry& inquiry, Time now);
    void clear(const policy::Inquiry& inquiry);

private:
    static constexpr std::size_t slot_count = std::size_t{1} << 16;

    struct alignas(8) Mark {
        std::uint32_t fingerprint = 0;
        std::uint32_t second = 0;
        bool operator==(const Mark&) const = default;
    };

    struct Spot {
        std::size_t slot;
        std::uint32_t fingerprint;
    };
    Spot spot_of(const policy::Inquiry& inquiry) const;

    const std::uint64_t seed_;
    std::vector<std::atomic<Mark>> slots_;
};

}  // namespace levee::cache
