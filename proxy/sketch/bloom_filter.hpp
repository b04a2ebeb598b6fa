#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace levee::sketch {

/// A set of well-mixed hashes that may wrongly say yes, but never wrongly no. A hash sets one bit in each
/// word of one cache line.
class BloomFilter {
public:
    /// The rate holds for up to `expected_items`. Each takes 10 bits at 1%, and 16 at 0.1%.
    BloomFilter(std::size_t expected_items, double false_positive_rate);

    /// From what `bytes` gave. That is a stored format: the bits of a hash must never change.
    explicit BloomFilter(std::string_view bytes);
    std::string_view bytes() const {
        return {reinterpret_cast<const char*>(blocks_.data()), size_in_bytes()};
    }

    void add(std::uint64_t hash);
    bool may_contain(std::uint64_t hash) const;
    void clear();

    std::size_t size_in_bytes() const { return blocks_.size() * sizeof(Block); }

private:
    struct alignas(64) Block {
        std::array<std::uint64_t, 8> words{};
    };

    static Block bits_of(std::uint64_t hash);
    std::size_t block_of(std::uint64_t hash) const;

    std::vector<Block> blocks_;
};

}  // namespace levee::sketch
