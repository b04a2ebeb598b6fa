#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sketch/bloom_filter.hpp"

namespace levee::sketch {

/// The ids that exist, as hashes: a Bloom filter sized for those that were loaded, and further, ever larger
/// and finer ones for those added since. Together they stay within the false-positive rate.
class IdFilter {
public:
    /// The first filter, which takes half the rate.
    static BloomFilter load(std::span<const std::uint64_t> ids, double false_positive_rate);

    IdFilter(BloomFilter loaded, double false_positive_rate);

    void add(std::uint64_t id);
    bool may_contain(std::uint64_t id) const;

    const BloomFilter& loaded() const { return layers_.front(); }
    std::size_t size_in_bytes() const;

private:
    std::vector<BloomFilter> layers_;
    double next_rate_;
    std::size_t next_capacity_;
    std::size_t room_ = 0;
};

}  // namespace levee::sketch
