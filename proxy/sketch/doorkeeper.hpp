#pragma once

#include <cstddef>
#include <cstdint>

#include "sketch/bloom_filter.hpp"

namespace levee::sketch {

/// Tells a key's first request from its later ones, in two Bloom filters that take turns.
class Doorkeeper {
public:
    /// Remembers at least the last `keys` distinct hashes, and about twice as many at most.
    explicit Doorkeeper(std::size_t keys);

    /// Also records the hash. Up to 2% of new hashes pass for known ones.
    bool seen_before(std::uint64_t hash);

    bool contains(std::uint64_t hash) const {
        return current_.may_contain(hash) || previous_.may_contain(hash);
    }

    std::size_t size_in_bytes() const { return current_.size_in_bytes() + previous_.size_in_bytes(); }

private:
    void rotate();

    std::size_t keys_;
    std::size_t added_ = 0;
    BloomFilter current_;
    BloomFilter previous_;
};

}  // namespace levee::sketch
