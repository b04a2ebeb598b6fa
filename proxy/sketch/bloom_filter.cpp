#include "sketch/bloom_filter.hpp"

#include <algorithm>
#include <cmath>

namespace levee::sketch {
namespace {

/// The false-positive rate with `load` items a block on average. Blocks fill unevenly, by Poisson's law,
/// which the textbook formula leaves out.
double rate_at(double load) {
    double rate = 0;
    double share_of_blocks = std::exp(-load);
    for (int items = 1; items < 512; ++items) {
        share_of_blocks *= load / items;
        const double bit_is_set = 1 - std::pow(63.0 / 64, items);
        rate += share_of_blocks * std::pow(bit_is_set, 8);
    }
    return rate;
}

std::size_t blocks_for(std::size_t items, double false_positive_rate) {
    double load = 128;
    while (load > 1 && rate_at(load) > false_positive_rate) load *= 0.98;
    return static_cast<std::size_t>(static_cast<double>(items) / load) + 1;
}

}  // namespace

BloomFilter::BloomFilter(std::size_t expected_items, double false_positive_rate)
    : blocks_(blocks_for(expected_items, false_positive_rate)) {}

BloomFilter::BloomFilter(std::string_view bytes)
    : blocks_(std::max<std::size_t>(bytes.size() / sizeof(Block), 1)) {
    bytes.copy(reinterpret_cast<char*>(blocks_.data()), size_in_bytes());
}

// Both choices multiply first, so that they draw on the whole hash: a caller may have picked this filter by
// some of its bits.
std::size_t BloomFilter::block_of(std::uint64_t hash) const {
    const std::uint64_t fraction = (hash * 0x9e3779b97f4a7c15) >> 32;
    return (fraction * blocks_.size()) >> 32;
}

BloomFilter::Block BloomFilter::bits_of(std::uint64_t hash) {
    std::uint64_t choices = hash * 0xbf58476d1ce4e5b9;
    Block bits;
    for (std::uint64_t& word : bits.words) {
        word = std::uint64_t{1} << (choices >> 58);
        choices <<= 6;
    }
    return bits;
}

void BloomFilter::add(std::uint64_t hash) {
    const Block bits = bits_of(hash);
    Block& block = blocks_[block_of(hash)];
    for (std::size_t i = 0; i < bits.words.size(); ++i) block.words[i] |= bits.words[i];
}

bool BloomFilter::may_contain(std::uint64_t hash) const {
    const Block bits = bits_of(hash);
    const Block& block = blocks_[block_of(hash)];
    std::uint64_t missing = 0;
    for (std::size_t i = 0; i < bits.words.size(); ++i) missing |= bits.words[i] & ~block.words[i];
    return missing == 0;
}

void BloomFilter::clear() {
    std::fill(blocks_.begin(), blocks_.end(), Block{});
}

}  // namespace levee::sketch
