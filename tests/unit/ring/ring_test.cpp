#include "ring/ring.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include <rapidcheck.h>

#include "kit/catch.hpp"

namespace levee::ring {
namespace {

using Members = std::vector<Member>;
using Names = std::vector<std::string>;

constexpr int key_count = 10'000;

Position page(int number) {
    return position_of("/page/" + std::to_string(number));
}

Names names_of(const Owners& owners, const Members& members) {
    Names names;
    for (const std::size_t owner : owners) names.push_back(members.at(owner).name);
    return names;
}

Members any_members() {
    const auto names = *rc::gen::container<std::set<std::string>>(*rc::gen::inRange<std::size_t>(1, 5),
                                                                  rc::gen::string<std::string>());
    Members members;
    for (const auto& name : names) members.push_back({name, *rc::gen::element(1U, 1U, 1U, 2U)});
    return members;
}

TEST_CASE("positions and owners never change, or an upgrade would empty the cache") {
    CHECK(position_of("") == 0x2d06800538d394c2);
    CHECK(position_of("a") == 0xe6c632b61e964e1f);
    CHECK(position_of("http://example.com/news/1?page=2") == 0xa2f790653c6c6129);
    CHECK(position_of(std::string(1000, 'x')) == 0xc0a4877b962cba82);

    const Members members{{"a"}, {"b"}, {"c"}, {"d", 2}};
    const Ring ring(members);
    std::string owners;
    for (int number = 0; number < 12; ++number) {
        for (const auto& name : names_of(ring.owners(page(number), 3), members)) owners += name;
        owners += ' ';
    }
    CHECK(owners == "bca adc dba bad bad bad bda bcd dab acd cab acb ");
    CHECK(std::abs(ring.shares()[3] - 0.399733299237) < 1e-11);
}

TEST_CASE("no member holds over 1.10 times its share of the keys") {
    const int fleet = GENERATE(range(0, 40));
    const auto name = [&](int node) {
        return "10.0." + std::to_string(fleet) + ".1:" + std::to_string(7000 + node);
    };
    const Members members{{name(1)}, {name(2)}, {name(3)}, {name(4), 2}};
    const Ring ring(members);

    std::vector<double> held(members.size());
    for (int number = 0; number < key_count; ++number)
        held[ring.owners(page(number), 1)[0]] += 1.0 / key_count;

    const auto shares = ring.shares();
    for (std::size_t member = 0; member < members.size(); ++member) {
        CAPTURE(fleet, member);
        CHECK(held[member] <= 1.10 * members[member].weight / 5);
        CHECK(std::abs(held[member] - shares[member]) < 0.02);
    }
}

TEST_CASE("a fifth member takes about a fifth of the keys, and nothing else moves") {
    const Ring four(Members{{"a"}, {"b"}, {"c"}, {"d"}});
    const Ring five(Members{{"a"}, {"b"}, {"c"}, {"d"}, {"e"}});
    int moved = 0;
    for (int number = 0; number < key_count; ++number) {
        const std::size_t owner = five.owners(page(number), 1)[0];
        if (owner == four.owners(page(number), 1)[0]) continue;
        REQUIRE(owner == 4);
        ++moved;
    }
    CHECK(moved > 0.18 * key_count);
    CHECK(moved < 0.22 * key_count);
}

TEST_CASE("the ring closes") {
    const Ring ring(Members{{"a"}, {"b"}, {"c"}});
    CHECK(ring.owners(std::numeric_limits<Position>::max(), 3) == ring.owners(0, 3));
}

TEST_CASE("an empty ring has no owners") {
    const Ring ring(Members{});
    CHECK(ring.owners(page(1), 3).empty());
    CHECK(ring.shares().empty());
}

TEST_CASE("properties of any ring") {
    CHECK(rc::check("owners are distinct, more copies only add owners, and the shares make a whole",
                    [](const std::vector<int>& pages) {
                        const Members members = any_members();
                        const Ring ring(members);
                        for (const int number : pages) {
                            const Owners all = ring.owners(page(number), 100);
                            RC_ASSERT(all.size() == members.size());
                            RC_ASSERT(std::set(all.begin(), all.end()).size() == members.size());
                            const Owners fewer = ring.owners(page(number), all.size() - 1);
                            RC_ASSERT(std::equal(fewer.begin(), fewer.end(), all.begin(), all.end() - 1));
                        }
                        const auto shares = ring.shares();
                        RC_ASSERT(std::abs(std::accumulate(shares.begin(), shares.end(), 0.0) - 1) < 1e-9);
                    }));

    CHECK(rc::check("the others keep their order when one leaves, however they are listed",
                    [](const std::vector<int>& pages) {
                        const Members members = any_members();
                        const Members others(members.rbegin() + 1, members.rend());
                        const Ring before(members);
                        const Ring after(others);
                        for (const int number : pages) {
                            Names expected = names_of(before.owners(page(number), members.size()), members);
                            std::erase(expected, members.back().name);
                            RC_ASSERT(names_of(after.owners(page(number), members.size()), others) ==
                                      expected);
                        }
                    }));
}

}  // namespace
}  // namespace levee::ring
