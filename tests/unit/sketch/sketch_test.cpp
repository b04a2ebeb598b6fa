#include <algorithm>
#include <map>
#include <random>
#include <set>

#include <rapidcheck.h>
#include <xxhash.h>

#include "kit/catch.hpp"
#include "sketch/bloom_filter.hpp"
#include "sketch/doorkeeper.hpp"
#include "sketch/heavy_keeper.hpp"

namespace levee::sketch {
namespace {

using Stream = std::vector<std::uint64_t>;

std::uint64_t hash_of(std::uint64_t key) {
    return XXH3_64bits(&key, sizeof key);
}

/// Adds the keys from `first` on, once each.
void add_one_time_keys(Stream& stream, std::uint64_t first, std::uint64_t count) {
    for (std::uint64_t key = first; key < first + count; ++key) stream.push_back(key);
}

std::vector<HeavyKeeper::Counted> heaviest_of(Stream stream, std::uint64_t seed) {
    std::shuffle(stream.begin(), stream.end(), std::mt19937_64(seed));
    HeavyKeeper keeper(seed);
    for (const std::uint64_t key : stream) keeper.add(hash_of(key), std::to_string(key));
    return keeper.drain();
}

TEST_CASE("a Bloom filter holds all that was added, until it is cleared") {
    CHECK(rc::check([](const Stream& hashes, std::uint8_t expected_items) {
        BloomFilter filter(expected_items, 0.01);
        for (const auto hash : hashes) filter.add(hash);
        for (const auto hash : hashes) RC_ASSERT(filter.may_contain(hash));
        filter.clear();
        for (const auto hash : hashes) RC_ASSERT_FALSE(filter.may_contain(hash));
    }));
}

TEST_CASE("a full Bloom filter errs at the rate that it was sized for") {
    const double rate = GENERATE(0.1, 0.01, 0.001);
    // A caller that shards by some bits leaves them the same in every hash.
    const auto fixed_bits = GENERATE(as<std::uint64_t>(), 0, 0xff, 0xff00'0000'0000'0000);
    constexpr std::uint64_t items = 50'000;
    const auto probes = static_cast<std::uint64_t>(300 / rate);

    BloomFilter filter(items, rate);
    for (std::uint64_t key = 0; key < items; ++key) filter.add(hash_of(key) | fixed_bits);
    int errors = 0;
    for (std::uint64_t key = items; key < items + probes; ++key)
        errors += filter.may_contain(hash_of(key) | fixed_bits);

    CAPTURE(rate, fixed_bits);
    CHECK(errors > 200);
    CHECK(errors < 360);
    CHECK(filter.size_in_bytes() < items * 17 / 8);
}

TEST_CASE("a doorkeeper remembers the last keys") {
    CHECK(rc::check([](const std::vector<std::uint8_t>& stream) {
        const auto keys = *rc::gen::inRange<std::size_t>(1, 20);
        Doorkeeper doorkeeper(keys);
        Stream recent;
        for (const auto byte : stream) {
            const std::uint64_t key = byte % 32U;
            const bool is_recent = std::erase(recent, key) > 0;
            const bool seen = doorkeeper.seen_before(hash_of(key));
            RC_ASSERT(seen || !is_recent);
            recent.push_back(key);
            if (recent.size() > keys) recent.erase(recent.begin());
        }
    }));
}

TEST_CASE("a doorkeeper keeps out an endless crawl, and forgets its start") {
    Doorkeeper doorkeeper(5'000);
    const auto seen_among = [&](std::uint64_t keys) {
        int seen = 0;
        for (std::uint64_t key = 0; key < keys; ++key) seen += doorkeeper.seen_before(hash_of(key));
        return seen;
    };
    CHECK(seen_among(100'000) < 2'000);
    CHECK(seen_among(1'000) < 30);
    CHECK(seen_among(1'000) == 1'000);
    CHECK(doorkeeper.size_in_bytes() < 3 * 5'000);
}

TEST_CASE("a HeavyKeeper counts a few keys exactly, heaviest first, and then starts afresh") {
    CHECK(rc::check([](const std::vector<std::uint8_t>& stream) {
        HeavyKeeper keeper(1);
        for (int window = 0; window < 2; ++window) {
            std::map<std::uint64_t, std::uint32_t> expected;
            for (const auto key : stream) {
                keeper.add(hash_of(key % 16U), "");
                ++expected[hash_of(key % 16U)];
            }
            const auto heaviest = keeper.drain();
            RC_ASSERT(heaviest.size() == expected.size());
            for (const auto& key : heaviest) RC_ASSERT(key.count == expected[key.hash]);
            RC_ASSERT(std::ranges::is_sorted(heaviest, std::greater(), &HeavyKeeper::Counted::count));
            RC_ASSERT(keeper.drain().empty());
        }
    }));
}

TEST_CASE("a HeavyKeeper finds six samples among thousands of one-time keys") {
    const auto seed = GENERATE(range<std::uint64_t>(0, 100));
    Stream stream(6, seed);
    add_one_time_keys(stream, 1'000, 4'000);

    const auto heaviest = heaviest_of(stream, seed);
    REQUIRE(heaviest.size() == HeavyKeeper::max_reported);
    CHECK(heaviest[0].hash == hash_of(seed));
    CHECK(heaviest[0].label == std::to_string(seed));
    CHECK(heaviest[0].count >= 5);
    CHECK(heaviest[1].count == 1);
}

TEST_CASE("a flood of one-time keys neither hides heavy keys nor inflates them") {
    constexpr std::uint64_t heavy_keys = 256;
    Stream stream;
    for (std::uint64_t key = 0; key < heavy_keys; ++key) stream.insert(stream.end(), 200, key);
    add_one_time_keys(stream, 1'000, 200'000);

    std::set<std::uint64_t> found;
    for (const auto& [hash, count, label] : heaviest_of(stream, 1)) {
        const std::uint64_t key = std::stoull(label);
        CHECK(key < heavy_keys);
        CHECK(hash == hash_of(key));
        CHECK(count <= 200);
        CHECK(count >= 180);
        found.insert(key);
    }
    CHECK(found.size() == heavy_keys);
}

TEST_CASE("a HeavyKeeper cuts long labels, and takes a hash of zero") {
    HeavyKeeper keeper(1);
    keeper.add(0, std::string(1'000, 'x'));
    keeper.add(0, std::string(1'000, 'x'));
    const auto heaviest = keeper.drain();
    REQUIRE(heaviest.size() == 1);
    CHECK(heaviest[0].count == 2);
    CHECK(heaviest[0].label == std::string(256, 'x'));
}

}  // namespace
}  // namespace levee::sketch
