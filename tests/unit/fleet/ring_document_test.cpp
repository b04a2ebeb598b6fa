#include "fleet/ring_document.hpp"

#include <cmath>

#include "kit/catch.hpp"
#include "ring/ring.hpp"

namespace levee::fleet {
namespace {

using Nodes = std::vector<config::RedisNode>;

/// Each letter adds one to the weight of the node of that name.
Nodes nodes(std::string_view letters) {
    Nodes all;
    for (const char letter : letters) {
        if (all.empty() || all.back().name != std::string{letter})
            all.push_back({.name = {letter}, .address = {{letter}, 6379}, .weight = 0});
        ++all.back().weight;
    }
    return all;
}

std::vector<std::string> owners_of_keys(const Nodes& members) {
    std::vector<ring::Member> listed;
    for (const config::RedisNode& member : members) listed.push_back({member.name, member.weight});
    const ring::Ring ring(listed);
    std::vector<std::string> owners(10'000);
    for (std::size_t key = 0; key < owners.size(); ++key)
        owners[key] = members[ring.owners(ring::position_of(std::to_string(key)), 1).front()].name;
    return owners;
}

const std::string switching =
    R"({"format":1,"lineage":7,"version":3,"state":"switching",)"
    R"("nodes":[{"name":"a","host":"a","port":6379,"tls":false,"user":"","password":"","database":0,"weight":1}],)"
    R"("next":[{"name":"b","host":"::1","port":7,"tls":true,"user":"u","password":"p","database":2,"weight":5}],)"
    R"("epochs":{"b":1800000000000000},"last_change":""})";

}  // namespace

TEST_CASE("the stored ring has format 1") {
    RingDocument document = RingDocument{.lineage = 7, .nodes = nodes("a")}
                                .changing_to({{.name = "b",
                                               .address = {"::1", 7, true},
                                               .user = "u",
                                               .password = "p",
                                               .database = 2,
                                               .weight = 5}})
                                .switching();
    document.epochs["b"] = 1'800'000'000'000'000;

    CHECK(document.encode() == switching);
    CHECK((RingDocument::decode(switching) == document));
}

TEST_CASE("a stored ring that is damaged, or of another format, is not read") {
    const auto with = [](std::string_view part, std::string_view instead) {
        return std::string(switching).replace(switching.find(part), part.size(), instead);
    };
    CHECK_FALSE(RingDocument::decode(with(R"("format":1)", R"("format":2)")));
    CHECK_FALSE(RingDocument::decode(with("switching", "active")));
    CHECK_FALSE(RingDocument::decode(with("switching", "resting")));
    CHECK_FALSE(RingDocument::decode(with("6379", "65536")));
    for (std::size_t size = 0; size < switching.size(); ++size)
        CHECK_FALSE(RingDocument::decode(switching.substr(0, size)));
    CHECK(RingDocument::decode(with(R"("format":1)", R"("format":1,"added_later":true)")));
}

TEST_CASE("the share that is expected to move is the share that moves") {
    const std::string to = GENERATE("aabc", "aabcd", "bc", "abc", "aaaabc", "abbbd", "de");
    CAPTURE(to);
    const auto before = owners_of_keys(nodes("aabc"));
    const auto after = owners_of_keys(nodes(to));
    double moved = 0;
    for (std::size_t key = 0; key < before.size(); ++key) moved += before[key] != after[key] ? 1 : 0;

    CHECK(std::abs(moved_share(nodes("aabc"), nodes(to)) - moved / 10'000) < 0.02);
}

TEST_CASE("all the keys of a node move when its name goes to another server") {
    Nodes elsewhere = nodes("abcd");
    elsewhere[0].address.port = 6380;

    CHECK(moved_share(nodes("abcd"), elsewhere) == 0.25);
}

}  // namespace levee::fleet
