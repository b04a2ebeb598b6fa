#include "sketch/id_filter.hpp"

#include <algorithm>
#include <string>

#include <xxhash.h>

#include "kit/catch.hpp"

namespace levee::sketch {
namespace {

using Ids = std::vector<std::uint64_t>;

Ids ids_named(const std::string& prefix, std::size_t count) {
    Ids ids;
    while (ids.size() < count) {
        const std::string id = prefix + std::to_string(ids.size());
        ids.push_back(XXH3_64bits(id.data(), id.size()));
    }
    return ids;
}

double share_let_through(const IdFilter& filter, const Ids& ids) {
    const auto count = std::ranges::count_if(ids, [&](std::uint64_t id) { return filter.may_contain(id); });
    return static_cast<double>(count) / static_cast<double>(ids.size());
}

TEST_CASE("a loaded id filter has all its ids, in under 2 bytes each at 1%") {
    const Ids ids = ids_named("real", 50'000);
    const IdFilter filter(IdFilter::load(ids, 0.01), 0.01);

    CHECK(share_let_through(filter, ids) == 1);
    CHECK(share_let_through(filter, ids_named("absent", 50'000)) < 0.01);
    CHECK(filter.size_in_bytes() < 2 * ids.size());
}

TEST_CASE("an id filter stays within its rate however far it grows") {
    const double rate = GENERATE(0.1, 0.01, 0.001);
    const Ids loaded = ids_named("loaded", GENERATE(0U, 5000U));
    const Ids added = ids_named("added", 70'000);
    IdFilter filter(IdFilter::load(loaded, rate), rate);

    for (const std::uint64_t id : added) filter.add(id);

    CHECK(std::ranges::all_of(loaded, [&](std::uint64_t id) { return filter.may_contain(id); }));
    CHECK(share_let_through(filter, added) == 1);
    CHECK(share_let_through(filter, ids_named("absent", 50'000)) < rate);
}

TEST_CASE("ids that are added again take no room") {
    const Ids ids = ids_named("real", 3000);
    IdFilter filter(IdFilter::load({}, 0.01), 0.01);
    for (const std::uint64_t id : ids) filter.add(id);
    const std::size_t size = filter.size_in_bytes();

    for (const std::uint64_t id : ids) filter.add(id);

    CHECK(filter.size_in_bytes() == size);
}

TEST_CASE("an id filter comes back whole from its bytes") {
    const Ids ids = ids_named("real", 1000);
    const BloomFilter original = IdFilter::load(ids, 0.01);
    const IdFilter copy(BloomFilter(original.bytes()), 0.01);

    CHECK(copy.loaded().bytes() == original.bytes());
    CHECK(share_let_through(copy, ids) == 1);
}

// Proxies of different versions share these bytes. To change them, change the version in the Redis key.
TEST_CASE("the bits of a hash are a stored format") {
    BloomFilter filter(std::string(7UL * 64, '\0'));
    filter.add(0x0123456789abcdef);
    filter.add(0xfedcba9876543210);

    std::vector<std::size_t> set_bits;
    for (std::size_t bit = 0; bit < 8 * filter.size_in_bytes(); ++bit) {
        if ((static_cast<unsigned char>(filter.bytes()[bit / 8]) >> (bit % 8)) % 2 == 1)
            set_bits.push_back(bit);
    }
    CHECK(set_bits == std::vector<std::size_t>{56, 100, 144, 229, 273, 347, 420, 506, 1047, 1126, 1166, 1235,
                                               1299, 1362, 1447, 1504});
}

}  // namespace
}  // namespace levee::sketch
