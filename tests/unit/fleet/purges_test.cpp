#include <algorithm>

#include <rapidcheck.h>

#include "fleet/ledger.hpp"
#include "fleet/subjects.hpp"
#include "kit/catch.hpp"
#include "policy/key.hpp"

namespace levee::fleet {
namespace {

using namespace std::chrono_literals;
using policy::PurgeOrder;
using store::Entry;
using store::EntryRef;
using Kind = Standing::Kind;
using Texts = std::vector<std::string>;

constexpr Time now{1'800'000'000s};

/// As it comes from Redis, unless the mark has a version.
EntryRef entry_at(std::string_view key, store::Mark mark = {},
                  const std::vector<std::string_view>& tags = {}) {
    const EntryRef entry = Entry::make({.stamp = mark.stamp}, {.key = key, .tags = pack_tags(tags)});
    entry->set_checked(mark.version);
    return entry;
}

Record hard(std::uint64_t stamp, Subject subject) {
    return {stamp, Stamp{stamp}, false, {subject}};
}

TEST_CASE("a record survives its encoding, and no damage to it goes unnoticed") {
    const bool soft = GENERATE(false, true);
    const Record record{7, Stamp{9}, soft, {Subject::url("a/b"), Subject::prefix("/c"), Subject::tag("d")}};
    const std::string bytes = record.encode();
    const Record decoded = Record::decode(bytes).value();
    CHECK(std::tie(decoded.id, decoded.stamp, decoded.soft) == std::tie(record.id, record.stamp, soft));
    CHECK(decoded.subjects == record.subjects);

    for (std::size_t size = 0; size < bytes.size(); ++size)
        CHECK_FALSE(Record::decode(bytes.substr(0, size)));
    for (std::size_t bit = 0; bit < bytes.size() * 8; ++bit) {
        std::string damaged = bytes;
        damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
        CHECK_FALSE(Record::decode(damaged));
    }
}

TEST_CASE("what log.lua and other releases read of a record never changes") {
    const std::string bytes = hard(0x0807060504030201, Subject::everything()).encode();
    CHECK(bytes.size() == 48);
    CHECK(bytes.substr(16, 8) == "\1\2\3\4\5\6\7\10");
    CHECK(Subject::url("a").hash == 0xaf63dc4c8601ec8c);  // FNV-1a's and XXH3's own test vectors.
    CHECK(Subject::tag("").hash == 0x2d06800538d394c2);
}

TEST_CASE("an entry keeps each tag once") {
    CHECK(pack_tags({"a", "b", "a"}) == pack_tags({"b", "a"}));
    CHECK(entry_at("http://a/", {}, {"a", "b", "a"})->tag_count() == 2);
}

struct Site {
    policy::Routes routes = policy::Routes(1);

    /// Whether the order kills the entry that a request for this URL would have made.
    bool purges(const PurgeOrder& order, std::string_view url,
                const std::vector<std::string_view>& tags = {}) {
        Purge purge;
        REQUIRE(plan_purge(order, routes, purge) == "");
        PurgeTable table(Purge::max_subjects);
        table.add({1, Stamp{1}, purge.soft, purge.subjects}, now);

        const http::Url parts = http::split_url(url).value();
        std::string key;
        make_key(key, parts, find_route(routes, parts.host, http::before(parts.target, '?')).route->rules);
        return table.standing(*entry_at(key, {}, tags)).kind == Kind::purged;
    }

    Purge plan(const PurgeOrder& order) const {
        Purge purge;
        REQUIRE(plan_purge(order, routes, purge) == "");
        return purge;
    }

    std::string refusal(const PurgeOrder& order) const {
        Purge purge;
        return plan_purge(order, routes, purge);
    }
};

TEST_CASE_METHOD(Site, "a URL is purged however it is spelt, and nothing else is") {
    const auto [named, stored, purged] = GENERATE(table<std::string, std::string, bool>({
        {"http://site/a", "https://site/a", true},
        {" HTTPS://Site:443/a#part ", "http://SITE:80/a", true},
        {"http://site", "http://site/", true},
        {"http://site?q", "http://site/?q", true},
        {"http://site/caf%C3%A9", "http://site/caf%c3%a9", true},
        {"http://site/caf\xc3\xa9", "http://site/caf%C3%A9", true},
        {"http://site:443/a", "http://site:443/a", true},
        {"https://site:80/a", "https://site:80/a", true},
        {"http://[::1]:8080/a", "http://[::1]:8080/a", true},
        {"/a?q", "http://any:8080/a?q", true},
        {"/a", "http://site/b/a", false},
        {"http://site/a", "http://other/a", false},
        {"http://site/a", "http://site:8080/a", false},
        {"http://site/a", "http://site/A", false},
        {"http://site/a", "http://site/a/", false},
        {"http://site/a", "http://site/a?q", false},
        {"http://site/a/b", "http://site/a%2Fb", false},
    }));
    CAPTURE(named, stored);
    CHECK(purges({.urls = {named}}, stored) == purged);
}

TEST_CASE_METHOD(Site, "a purge by path holds no more for many hosts than for one") {
    policy::Route route;
    route.hosts = {"site"};
    route.rules.ignore_query = {"utm"};
    routes.insert(routes.begin(), 500, route);

    const Purge purge = plan({.urls = {"/a?utm=1"}});

    CHECK(purge.subjects.size() == 2);
    CHECK(purge.subjects.capacity() < 10);
}

TEST_CASE_METHOD(Site, "a prefix purges what begins with it") {
    const auto [named, stored, purged] = GENERATE(table<std::string, std::string, bool>({
        {"http://site/news/", "https://site/news/", true},
        {"http://site/news/*", "http://site/news/1?q", true},
        {"/caf%C3%A9", "http://site/caf%c3%a9/menu", true},
        {"http://site", "http://site/a", true},
        {"http://site:443/", "http://site:443/a", true},
        {"http://site", "http://site.org/a", false},
        {"http://site/news/", "http://site/news", false},
        {"/news", "http://site/old/news", false},
    }));
    CAPTURE(named, stored);
    CHECK(purges({.prefixes = {named}}, stored) == purged);
}

TEST_CASE_METHOD(Site, "a purge treats a query as the route that made the key did") {
    routes.insert(routes.begin(),
                  {.hosts = {"shop"}, .rules = {.ignore_query = {"utm_*"}, .sort_query = true}});
    CHECK(purges({.urls = {"http://shop/?b&utm_id=1&a"}}, "http://shop/?a&b&utm_id=2"));
    CHECK_FALSE(purges({.urls = {"http://site/?b&a"}}, "http://site/?a&b"));
    CHECK(purges({.urls = {"/?b&a"}}, "http://shop/?b&a"));
    CHECK(purges({.urls = {"/?b&a"}}, "http://site/?b&a"));
}

TEST_CASE_METHOD(Site, "tags match whole, and everything matches all") {
    CHECK(purges({.tags = {"a, b c"}}, "http://site/", {"x", "b"}));
    CHECK_FALSE(purges({.tags = {"node:1"}}, "http://site/", {"node:10", "Node:1"}));
    CHECK_FALSE(purges({.tags = {"site/"}}, "http://site/"));
    CHECK(purges({.all = true}, "http://site/"));
}

TEST_CASE_METHOD(Site, "a plan says whether its keys are all that it kills") {
    const Purge exact = plan({.urls = {"https://Site/a"}, .soft = true});
    CHECK(exact.keys == Texts{"http://site/a"});
    CHECK(exact.soft);
    CHECK_FALSE(exact.names_others);
    for (const PurgeOrder& order :
         {PurgeOrder{.urls = {"/a"}}, {.prefixes = {"/"}}, {.tags = {"a"}}, {.all = true}})
        CHECK(plan(order).names_others);
    CHECK(plan({.tags = {"a b a"}}).subjects.size() == 2);
}

TEST_CASE_METHOD(Site, "an order that names nothing, too much or no place is refused") {
    using Catch::Matchers::EndsWith;
    CHECK_THAT(refusal({.tags = {" ,"}}), EndsWith("got none."));
    CHECK_THAT(refusal({.tags = Texts(Purge::max_subjects + 1, "a")}), EndsWith("got 10001."));
    for (const std::string text : {"", "site/a", "ftp://site/a", "http:///a", "http://user@site/"}) {
        CHECK_THAT(refusal({.urls = {text}}), EndsWith("got \"" + text + "\"."));
        CHECK_THAT(refusal({.prefixes = {text}}), EndsWith("got \"" + text + "\"."));
    }
}

TEST_CASE("a record spares what was fetched here after it came, whatever the stamp") {
    PurgeTable table(10);
    const EntryRef before = entry_at("http://a/", table.mark());
    table.add(hard(5, Subject::everything()), now);
    const EntryRef after = entry_at("http://a/", table.mark());
    table.add(hard(5, Subject::everything()), now);
    table.add(hard(6, Subject::tag("other")), now);
    CHECK(table.standing(*before).kind == Kind::purged);
    CHECK(table.standing(*after).kind == Kind::clear);
    CHECK(after->checked() == table.version());
    CHECK(table.standing(*Entry::decode(after->bytes())).kind == Kind::purged);
}

TEST_CASE("freshness ends at the first of the soft purges") {
    PurgeTable table(10);
    table.add({1, Stamp{1}, true, {Subject::tag("a")}}, now);
    table.add({2, Stamp{2}, true, {Subject::url("/")}}, now + 1s);
    const Standing standing = table.standing(*entry_at("http://a/", {}, {"a"}));
    CHECK(standing.kind == Kind::soft_purged);
    CHECK(standing.since == now);
}

TEST_CASE("a lapse's doubt can be narrowed, but not that of a loss") {
    PurgeTable table(10);
    const auto kind_at = [&](std::uint64_t stamp) {
        return table.standing(*entry_at("http://a/", {Stamp{stamp}})).kind;
    };
    table.doubt(Stamp{3});
    table.doubt_lapse(Stamp{8});
    table.narrow_lapse(Stamp{9});
    CHECK(kind_at(7) == Kind::in_doubt);
    CHECK(kind_at(8) == Kind::clear);
    table.narrow_lapse(Stamp{1});
    CHECK(kind_at(2) == Kind::in_doubt);
    CHECK(kind_at(3) == Kind::clear);
}

TEST_CASE("missed invalidations put memory in doubt, but not Redis") {
    PurgeTable table(10);
    const EntryRef entry = entry_at("http://a/", table.mark());
    table.doubt_memory();
    CHECK(table.standing(*entry).kind == Kind::in_doubt);
    CHECK(table.standing(*Entry::decode(entry->bytes())).kind == Kind::clear);
    CHECK(table.standing(*entry_at("http://a/", table.mark())).kind == Kind::clear);
}

/// Few letters, so that places often match.
std::string any_text() {
    return *rc::gen::container<std::string>(*rc::gen::inRange<std::size_t>(0, 4), rc::gen::element('a', '/'));
}

std::uint64_t any_stamp() {
    return *rc::gen::resize(100, rc::gen::inRange<std::uint64_t>(0, 6));
}

/// A record of one subject, kept as text.
struct Naive {
    Subject::Kind kind = *rc::gen::element(Subject::Kind::url, Subject::Kind::prefix, Subject::Kind::tag);
    std::string text = *rc::gen::element<std::string>("/", "a/", "b/") + any_text();
    Stamp stamp{any_stamp()};
    bool soft = *rc::gen::arbitrary<bool>();

    Subject subject() const {
        if (kind == Subject::Kind::tag) return Subject::tag(text);
        return kind == Subject::Kind::url ? Subject::url(text) : Subject::prefix(text);
    }

    bool matches(const std::string& host, const std::string& target, const std::string& tag) const {
        if (kind == Subject::Kind::tag) return text == tag;
        const std::string place = text.starts_with('/') ? target : host + target;
        return kind == Subject::Kind::url ? place == text : place.starts_with(text);
    }
};

TEST_CASE("the table agrees with a search of every record, and when full it doubts what it forgot") {
    CHECK(rc::check([] {
        const std::size_t capacity = *rc::gen::element<std::size_t>(1, 4, 100);
        const std::string host = *rc::gen::element<std::string>("a", "b");
        const std::string target = "/" + any_text();
        const std::string tag = "/" + any_text();
        const EntryRef entry = entry_at("http://" + host + target, {Stamp{any_stamp()}}, {tag});

        PurgeTable table(capacity);
        Kind expected = Kind::clear;
        for (std::uint64_t id = 1; id <= 20; ++id) {
            const Naive record;
            table.add({id, record.stamp, record.soft, {record.subject()}}, now);
            if (record.stamp > entry->facts().stamp && record.matches(host, target, tag))
                expected = std::max(expected, record.soft ? Kind::soft_purged : Kind::purged);

            RC_ASSERT(table.size() == std::min<std::size_t>(id, capacity));
            for (const EntryRef& copy : {entry, Entry::decode(entry->bytes())}) {
                const Kind kind = table.standing(*copy).kind;
                RC_ASSERT(kind == expected || (kind == Kind::in_doubt && id > capacity));
            }
        }
    }));
}

TEST_CASE("a guessed stamp is above that of every fetch here") {
    PurgeTable table(10);
    table.add(hard(5, Subject::everything()), now);
    table.raise_stamp(Stamp{100});
    CHECK(table.highest() == Stamp{100});
}

TEST_CASE("a damaged record is doubted, even in the first answer of a log that was reset") {
    PurgeTable table(10);
    Ledger ledger({Quorum::of(1)}, 5s, table);
    const auto hear = [&](Instant when, const BeatAnswer& answer) {
        ledger.hear(0, ledger.beat(0), answer, when, when, now);
    };
    hear(1s, {.cursor = {1, 0}, .since = Stamp{10}, .clock = Stamp{10}});
    const EntryRef entry = entry_at("http://a/", table.mark());
    hear(2s, {.cursor = {2, 1}, .skipped = true, .since = Stamp{21}, .clock = Stamp{21}});
    CHECK(table.standing(*entry).kind == Kind::in_doubt);
}

}  // namespace
}  // namespace levee::fleet
