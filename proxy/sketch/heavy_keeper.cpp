#include "sketch/heavy_keeper.hpp"

#include <algorithm>
#include <limits>

namespace levee::sketch {
namespace {

constexpr std::size_t bucket_count = 4096;
constexpr std::size_t slice_count = 64;

/// The chance that a counter decays, 1.08^-count, in units of 2^-32. Beyond the table it is nil.
constexpr auto decay_chances = [] {
    std::array<std::uint32_t, 256> chances{};
    double chance = std::numeric_limits<std::uint32_t>::max();
    for (std::uint32_t& entry : chances) {
        entry = static_cast<std::uint32_t>(chance);
        chance /= 1.08;
    }
    return chances;
}();

/// The place of the counter that has this hash, or else of the lightest.
std::size_t place_for(std::uint64_t hash, const auto& counters) {
    std::size_t lightest = 0;
    std::uint32_t least = counters[0].count;
    for (std::size_t place = 0; place < counters.size(); ++place) {
        if (counters[place].hash == hash) return place;
        if (counters[place].count < least) {
            lightest = place;
            least = counters[place].count;
        }
    }
    return lightest;
}

}  // namespace

HeavyKeeper::HeavyKeeper(std::uint64_t seed) : buckets_(bucket_count), leaders_(slice_count), random_(seed) {}

void HeavyKeeper::add(std::uint64_t hash, std::string_view label) {
    const Counter key = count(hash);
    if (key.count > 0) rank(key, label);
}

HeavyKeeper::Counter HeavyKeeper::count(std::uint64_t hash) {
    auto& counters = buckets_[hash % bucket_count].counters;
    Counter& counter = counters[place_for(hash, counters)];
    if (counter.hash != hash) {
        if (counter.count > 0 && decays(counter.count)) --counter.count;
        if (counter.count > 0) return {hash, 0};
        counter.hash = hash;
    }
    if (counter.count < std::numeric_limits<std::uint32_t>::max()) ++counter.count;
    return counter;
}

bool HeavyKeeper::decays(std::uint32_t count) {
    random_ = random_ * 6364136223846793005 + 1442695040888963407;  // Knuth's linear congruential generator.
    return count < decay_chances.size() && (random_ >> 32) < decay_chances[count];
}

void HeavyKeeper::rank(Counter key, std::string_view label) {
    auto& [counters, labels] = leaders_[key.hash / bucket_count % slice_count];
    const std::size_t place = place_for(key.hash, counters);
    Counter& leader = counters[place];
    if (leader.count > 0 && leader.hash == key.hash) {
        leader.count = std::max(leader.count, key.count);
    } else if (key.count > leader.count) {
        leader = key;
        labels[place].size = label.copy(labels[place].text.data(), max_label_size);
    }
}

std::vector<HeavyKeeper::Counted> HeavyKeeper::drain() {
    struct Candidate {
        Counter key;
        std::string_view label;
    };
    std::vector<Candidate> candidates;
    for (auto& [counters, labels] : leaders_) {
        for (std::size_t place = 0; place < counters.size(); ++place) {
            if (counters[place].count == 0) continue;
            candidates.push_back({counters[place], {labels[place].text.data(), labels[place].size}});
        }
        counters.fill({});
    }
    std::fill(buckets_.begin(), buckets_.end(), Bucket{});

    std::sort(candidates.begin(), candidates.end(),
              [](const Candidate& a, const Candidate& b) { return a.key.count > b.key.count; });
    candidates.resize(std::min(candidates.size(), max_reported));

    std::vector<Counted> heaviest;
    heaviest.reserve(candidates.size());
    for (const auto& [key, label] : candidates) heaviest.push_back({key.hash, key.count, std::string(label)});
    return heaviest;
}

}  // namespace levee::sketch
