#include <array>
#include <cstring>
#include <thread>

#include <fmt/core.h>
#include <rapidcheck.h>

#include "kit/catch.hpp"
#include "store/heat.hpp"
#include "store/label.hpp"
#include "store/memory_tier.hpp"
#include "store/placement.hpp"

namespace levee::store {
namespace {

using namespace std::chrono_literals;
using config::KiB;

constexpr Time now{1'800'000'000s};

EntryRef sample() {
    const policy::Terms terms{now - 1s, now + 60s, 1s, 2s, 3ms, true, false, true, false};
    return Entry::make({now, Stamp{0x11}, terms, 4, 0x22, 0x33, 200, true},
                       {"key", "vary", "variant", "shown", "hidden", "tag-hash", "body"});
}

std::string in_hex(std::string_view bytes) {
    std::string hex;
    for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return hex;
}

/// With bytes overwritten, and a checksum that is right for the result.
std::string forged(std::size_t offset, std::string_view replacement) {
    std::string bytes(sample()->bytes());
    bytes.replace(offset, replacement.size(), replacement);
    const std::uint64_t checksum = checksum_of(std::string_view(bytes).substr(sizeof checksum));
    std::memcpy(bytes.data(), &checksum, sizeof checksum);
    return bytes;
}

TEST_CASE("an entry comes back from its bytes, but not what this process knew of it") {
    CHECK(rc::check([](const std::array<std::string, 7>& texts, std::uint64_t stamp) {
        const auto& [key, vary, variant, shown, hidden, tags, body] = texts;
        const EntryRef made =
            Entry::make({.stamp = Stamp{stamp}}, {key, vary, variant, shown, hidden, tags, body});
        made->set_checked(5);
        const EntryRef read = Entry::decode(made->bytes());
        RC_ASSERT(read != nullptr);
        std::string scratch;
        const std::array sections{read->key(),    read->vary(), read->variant(), read->shown(scratch),
                                  read->hidden(), read->tags(), read->body()};
        RC_ASSERT(std::ranges::equal(sections, texts));
        RC_ASSERT(read->facts().stamp == Stamp{stamp});
        RC_ASSERT(read->checked() == 0U);
    }));
}

TEST_CASE("the bytes of an entry never change within a format version") {
    const EntryRef entry = sample();
    CHECK(in_hex(entry->bytes().substr(0, 112)) ==
          "7bfdf7828d9f5543"                                          // The checksum.
          "01000000"                                                  // The version.
          "03000000070000000e00000013000000190000002100000025000000"  // Where the sections end.
          "00809828176506001100000000000000"                          // Requested, and the stamp.
          "c03d89281765060000072c2c17650600"                          // Born, and expires.
          "e8030000d00700000300000001000100"                          // The other terms.
          "04000000000000002200000000000000"                          // The body's size and id.
          "33000000c8000100");                                        // Policy, status and flags.
    CHECK(entry->bytes().substr(112) == "keyvaryvariantshownhiddentag-hashbody");
}

TEST_CASE("every truncation, extension and flipped bit is a miss") {
    const std::string bytes(sample()->bytes());
    for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_FALSE(Entry::decode(bytes.substr(0, size)));
    CHECK_FALSE(Entry::decode(bytes + '\0'));
    for (std::size_t bit = 0; bit < bytes.size() * 8; ++bit) {
        std::string damaged = bytes;
        damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
        CHECK_FALSE(Entry::decode(damaged));
    }
}

TEST_CASE("an unknown version or an impossible section is a miss, even under a good checksum") {
    CHECK(Entry::decode(forged(8, "\1")));
    CHECK_FALSE(Entry::decode(forged(8, "\2")));
    CHECK_FALSE(Entry::decode(forged(12, "\x7f")));
    CHECK_FALSE(Entry::decode(forged(36, "\x7f")));
}

TEST_CASE("a head goes over another body, and stays checked") {
    const EntryRef head = sample();
    head->set_checked(5);
    const EntryRef entry = head->with_body({.body_size = piece_size + 1, .body_id = 9}, "checksum");
    std::string scratch;
    CHECK(entry->shown(scratch) == "shown");
    CHECK(entry->facts().stamp == head->facts().stamp);
    CHECK(entry->facts().body_id == 9);
    CHECK(entry->body() == "checksum");
    CHECK(entry->checked() == 5);
    CHECK(entry->piece_count() == 2);
    CHECK(head->with_body({.body_size = piece_size}, "")->piece_count() == 0);
}

TEST_CASE("a settled entry says the same, whatever its head is made of") {
    const std::vector<std::string> parts{"HTTP/1.1 200 OK",
                                         "\r\n",
                                         "\r",
                                         "Content-Type: text/",
                                         "Server: nginx",
                                         "Server:",
                                         "Vary: Accept-Encodin",
                                         "g",
                                         {'\0'},
                                         "\xff",
                                         std::string(254, 'x')};
    CHECK(rc::check([&] {
        std::string head;
        for (const std::string& part :
             *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(parts)))
            head += part;
        const std::string body(*rc::gen::element<std::size_t>(0, 300, 40 * KiB), 'b');
        const EntryRef made =
            Entry::make({.body_id = 7}, {"key", "vary", "variant", head, "hidden", "tag-hash", body});
        made->set_checked(5);
        const EntryRef settled = made->settled();
        std::string scratch;
        RC_ASSERT(settled->shown(scratch) == head);
        RC_ASSERT(settled->hidden() == "hidden" && settled->body() == body);
        RC_ASSERT(settled->facts().body_id == 7U && settled->checked() == 5U);
        RC_ASSERT(settled->is_lendable() == (body.size() > 300));
    }));
}

TEST_CASE("a usual head takes half the room once it is settled") {
    const std::string_view head =
        "HTTP/1.1 200 OK\r\nServer: nginx/1.22.1\r\nDate: Mon, 04 Jan 2027 10:00:00 GMT\r\nContent-Type: "
        "application/json\r\n"
        "Cache-Control: public, max-age=60\r\nVary: Accept-Encoding\r\nX-Content-Type-Options: nosniff\r\n";
    const EntryRef made = Entry::make({}, {.shown = head});
    CHECK(made->footprint() - made->settled()->footprint() > head.size() / 2);
}

TEST_CASE("bodies on pages outlive their neighbours, across regions") {
    std::vector<EntryRef> kept;
    for (int index = 0; index < 200; ++index) {
        const std::string body(piece_size - static_cast<std::size_t>(index), static_cast<char>(index));
        const EntryRef entry = Entry::make({}, {.body = body})->settled();
        REQUIRE(entry->is_lendable());
        if (index % 7 == 0) kept.push_back(entry);
    }
    for (std::size_t index = 0; index < kept.size(); ++index)
        CHECK(kept[index]->body() == std::string(piece_size - 7 * index, static_cast<char>(7 * index)));
}

TEST_CASE("a refresh is claimed once in each pause, though workers read the clock at different moments") {
    const EntryRef entry = sample();
    CHECK(entry->claim_refresh(now, 1s));
    CHECK_FALSE(entry->claim_refresh(now + 999ms, 1s));
    CHECK(entry->claim_refresh(now + 1s, 1s));
    CHECK_FALSE(entry->claim_refresh(now + 999ms, 1s));
}

TEST_CASE("a label has all that a purge looks at, and no body") {
    const std::string text = Label::of(*sample(), 7);
    CHECK(text.starts_with("1800000000000000 1800000060000000 7\n"));
    const Label label(text);
    CHECK(label.requested == 1'800'000'000'000'000);
    CHECK(label.run == 7);
    const EntryRef outline = label.outline();
    REQUIRE(outline);
    CHECK(outline->key() == "key");
    CHECK(outline->tags() == "tag-hash");
    CHECK(outline->facts().stamp == Stamp{0x11});
    CHECK(outline->body().empty());
    CHECK_FALSE(Label(Label::of(*Entry::make({}, {.body = "a piece"}), 7)).outline());
    CHECK_FALSE(Label("rubbish").outline());
}

EntryRef page(std::string_view key, std::string_view variant = "", Time requested = now,
              std::size_t size = KiB) {
    return Entry::make({.requested = requested},
                       {.key = key, .variant = variant, .body = std::string(size, 'x')});
}

struct Memory {
    static constexpr std::size_t readers = 3;

    MemoryTier tier{256 * KiB, readers, 1};

    EntryRef get(std::string_view key, std::string_view variant = "", std::size_t reader = 0) {
        const Reader::Pin pin(tier.reader(reader));
        return tier.find(pin, key, [&](const Entry& entry) { return entry.variant() == variant; });
    }

    /// Asks for each of so many keys once, and stores those that miss. Returns the hits.
    int crawl(std::string_view prefix, int count) {
        int hits = 0;
        for (int number = 0; number < count; ++number) {
            const std::string key = fmt::format("{}{}", prefix, number);
            if (get(key)) {
                ++hits;
            } else {
                tier.put(page(key));
            }
        }
        return hits;
    }
};

TEST_CASE("memory stays within its size, and counts what it holds") {
    CHECK(rc::check([](std::uint64_t seed) {
        const std::uint64_t size = *rc::gen::element<std::uint64_t>(0, 100, 8 * KiB, 32 * KiB);
        MemoryTier tier(size, 1, seed);
        for (const auto& [key, variant, body] :
             *rc::gen::arbitrary<std::vector<std::tuple<std::uint8_t, std::uint8_t, std::uint16_t>>>()) {
            const std::string name = std::to_string(key % 16);
            tier.put(page(name, std::to_string(variant % 4), now, body % (10 * KiB)), 3);
            if (variant % 7 == 1) tier.erase(name);
            RC_ASSERT(tier.usage().bytes <= size);
        }
        const MemoryTier::Usage usage = tier.usage();
        const std::vector<EntryRef> all =
            tier.erase_in(0, tier.bucket_count(), [](const Entry&) { return true; });
        std::uint64_t bytes = 0;
        for (const EntryRef& entry : all) bytes += entry->bytes().size();
        RC_ASSERT(usage.entries == all.size());
        RC_ASSERT(usage.bytes >= bytes);
        RC_ASSERT(tier.usage().bytes == 0U);
    }));
}

TEST_CASE_METHOD(Memory, "an entry that cannot fit evicts nothing") {
    tier.put(page("small"));
    CHECK_FALSE(tier.admits("huge", tier.size()));
    tier.put(page("huge", "", now, tier.size()));
    CHECK_FALSE(get("huge"));
    CHECK(get("small"));
}

TEST_CASE_METHOD(Memory, "variants live side by side, and the oldest goes past the limit") {
    for (const char* variant : {"en", "de", "fr", "de"}) tier.put(page("key", variant), 2);
    CHECK_FALSE(get("key", "en"));
    CHECK(get("key", "de"));
    CHECK(get("key", "fr"));

    tier.erase("key", [](const Entry& entry) { return entry.variant() == "de"; });
    CHECK_FALSE(get("key", "de"));
    CHECK(get("key", "fr"));
    tier.erase("key");
    CHECK(tier.usage().entries == 0);
}

TEST_CASE_METHOD(Memory, "an older entry never replaces a newer one") {
    for (const Time requested : {now, now + 2s, now + 1s}) tier.put(page("key", "", requested));
    CHECK(get("key")->facts().requested == now + 2s);
    CHECK(tier.usage().entries == 1);
}

TEST_CASE_METHOD(Memory, "once memory is full, a key is admitted on its second request") {
    CHECK(tier.admits("early", KiB));
    crawl("filler", 400);
    CHECK_FALSE(tier.admits("late", KiB));
    CHECK(tier.admits("late", KiB));
    CHECK(tier.admits("filler399", KiB));
}

TEST_CASE_METHOD(Memory, "a scan does not push out the working set") {
    crawl("working", 100);
    REQUIRE(crawl("working", 100) == 100);
    crawl("scan", 2000);
    CHECK(tier.usage().evictions > 1500);
    CHECK(crawl("working", 100) == 100);
}

TEST_CASE_METHOD(Memory, "a new working set takes the place of an old one") {
    for (int round = 0; round < 5; ++round) crawl("old", 150);
    for (int round = 0; round < 10; ++round) crawl("new", 150);
    CHECK(crawl("new", 150) == 150);
}

// The sanitizer is the judge of this test and of the one with threads.
TEST_CASE_METHOD(Memory, "an erased entry lasts as long as a pin that could have seen it") {
    tier.put(page("key"));
    const Reader::Pin outer(tier.reader(0));
    const Entry* const entry = get("key").get();
    tier.erase("key");
    crawl("other", 3);
    tier.reclaim();
    CHECK(entry->key() == "key");
}

TEST_CASE_METHOD(Memory, "a reader on its way to an entry that is being replaced finds one or the other") {
    tier.put(page("key", "wanted"), 2);
    tier.put(page("key", "other"), 2);
    const Reader::Pin pin(tier.reader(0));
    bool replaced = false;
    CHECK(tier.find(pin, "key", [&](const Entry& entry) {
        if (!std::exchange(replaced, true)) tier.put(page("key", "wanted", now + 1s), 2);
        return entry.variant() == "wanted";
    }) != nullptr);
}

TEST_CASE_METHOD(Memory, "readers see whole entries, never older ones, while a writer churns") {
    constexpr int keys = 8;
    std::atomic<int> hits = 0;
    std::atomic<int> wrong = 0;
    const auto read = [&](const std::stop_token& stop, std::size_t reader) {
        std::array<Time, keys> latest{};
        for (std::size_t key = 0; !stop.stop_requested(); key = (key + 1) % keys) {
            const std::string name = std::to_string(key);
            const EntryRef entry = get(name, "", reader);
            if (!entry) continue;
            ++hits;
            const Time requested = entry->facts().requested;
            if (entry->key() != name || !Entry::decode(entry->bytes()) ||
                requested < std::exchange(latest[key], requested)) {
                ++wrong;
            }
        }
    };
    {
        std::vector<std::jthread> threads;
        threads.reserve(readers);
        for (std::size_t reader = 0; reader < readers; ++reader) threads.emplace_back(read, reader);
        for (int turn = 0; turn < 5000 || (hits < 20'000 && turn < 500'000); ++turn) {
            tier.put(page(std::to_string(turn % keys), "", now + turn * 1ms));
            tier.put(page(fmt::format("once{}", turn)));
            if (turn % 5 == 0) tier.erase(std::to_string(turn % keys));
        }
    }
    CHECK(hits >= 20'000);
    CHECK(wrong == 0);
}

struct Traffic {
    config::HotKeys settings{.threshold = 100, .cool_after = 10s};
    HotKeys keys{settings};
    HotKeys::Clock::time_point clock{1h};

    /// Each of the workers sees these requests a second, for keys numbered from 0.
    void run(Duration duration, const std::vector<unsigned>& rates, int workers = 1) {
        std::vector<sketch::HeavyKeeper::Counted> samples;
        for (const unsigned rate : rates) {
            const auto count =
                static_cast<std::uint32_t>(rate * HotKeys::report_period / 1s) / keys.sampling();
            samples.push_back({samples.size(), count, std::to_string(samples.size())});
        }
        for (const auto end = clock + duration; clock < end;) {
            clock += HotKeys::report_period;
            for (int worker = 0; worker < workers; ++worker) keys.report(samples, clock);
        }
    }

    std::vector<HotKey> hot() const { return keys.list(clock); }
};

TEST_CASE_METHOD(Traffic, "keys above the threshold are listed with their rates, hottest first") {
    run(5s, {160, 96, 1600});
    const std::vector<HotKey> listed = hot();
    REQUIRE(listed.size() == 2);
    CHECK(listed[0].url == "2");
    CHECK_THAT(listed[0].rate, Catch::Matchers::WithinRel(1600, 0.01));
    CHECK(listed[1].position == 0);
    CHECK_THAT(listed[1].rate, Catch::Matchers::WithinRel(160, 0.01));
}

TEST_CASE_METHOD(Traffic, "the workers' rates add up") {
    run(5s, {32}, 4);
    REQUIRE(hot().size() == 1);
    CHECK_THAT(hot()[0].rate, Catch::Matchers::WithinRel(128, 0.01));
}

TEST_CASE_METHOD(Traffic, "a key is hot after one period of a rush, and cools only after a long lull") {
    run(HotKeys::report_period, {400});
    CHECK(hot().size() == 1);
    run(settings.cool_after, {});
    CHECK(hot().size() == 1);
    run(HotKeys::report_period, {});
    CHECK(hot().empty());
}

TEST_CASE_METHOD(Traffic, "a worker knows that a key is hot as soon as another has reported it") {
    net::Loop loop;
    net::Dice dice;
    Heat heat(loop, keys, dice);
    CHECK(!heat.is_hot("viral"));

    keys.report({{place_of("viral"), 1000, "viral"}}, HotKeys::Clock::now());

    CHECK(heat.is_hot("viral"));
    loop.abandon_tasks();
}

TEST_CASE_METHOD(Traffic, "the list of hot keys is bounded, and keeps the hottest") {
    std::vector<unsigned> rates(2 * HotKeys::max_hot_keys, 400);
    rates.back() = 800;
    run(1s, rates);
    REQUIRE(hot().size() == HotKeys::max_hot_keys);
    CHECK(hot()[0].position == rates.size() - 1);
}

TEST_CASE_METHOD(Traffic, "a low threshold has every request counted, and a high one still some") {
    settings.threshold = 1;
    CHECK(keys.sampling() == 1);
    settings.threshold = 1e9;
    CHECK(keys.sampling() == 16);
}

}  // namespace
}  // namespace levee::store
