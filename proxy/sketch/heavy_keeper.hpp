#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace levee::sketch {

/// Finds the most frequent keys of a stream in about half a MiB. A newcomer that finds no free counter wears
/// down the lightest one in its way, with a chance that falls exponentially with that count, so light keys
/// displace each other and heavy ones stay. A count is never too high.
class HeavyKeeper {
public:
    static constexpr std::size_t max_reported = 256;
    static constexpr std::size_t max_label_size = 256;

    struct Counted {
        std::uint64_t hash;
        std::uint32_t count;
        std::string label;
    };

    explicit HeavyKeeper(std::uint64_t seed);

    /// Takes a well-mixed hash and constant time, and never allocates.
    void add(std::uint64_t hash, std::string_view label);

    /// The heaviest keys since the last call, heaviest first. Counting then starts afresh.
    std::vector<Counted> drain();

private:
    struct Counter {
        std::uint64_t hash = 0;
        std::uint32_t count = 0;
    };
    struct Label {
        std::array<char, max_label_size> text;
        std::size_t size;
    };
    struct alignas(64) Bucket {
        std::array<Counter, 4> counters;
    };
    /// The heaviest keys of one slice of the hashes. Unlike one heap of them all, it updates in constant
    /// time.
    struct Leaders {
        std::array<Counter, 16> counters;
        std::array<Label, 16> labels;
    };

    Counter count(std::uint64_t hash);
    bool decays(std::uint32_t count);
    void rank(Counter key, std::string_view label);

    std::vector<Bucket> buckets_;
    std::vector<Leaders> leaders_;
    std::uint64_t random_;
};

}  // namespace levee::sketch
