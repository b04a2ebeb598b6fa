#include "kit/resharding.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const std::string two_copies = memory_off + "redis: {copies: 2}\n";

void fill(const Proxy& proxy, const Ring& ring, std::size_t pages) {
    get_each(proxy, numbered("/", pages));
    ring.await_entries(2 * pages);
}

void lose(const Redis& node, std::size_t count) {
    const std::vector<std::string> keys = node.entries();
    for (std::size_t index = 0; index < count; ++index) node.command({"DEL", keys.at(index)});
}

/// Returns the number of keys that it copied.
std::size_t repair(const Proxy& proxy) {
    REQUIRE(post(proxy, "/repair").status == 202);
    await_ring(proxy, "/repair/running", "false");
    CHECK(ring_says(proxy, "/repair/error").empty());
    return std::stoul(ring_says(proxy, "/repair/keys_copied"));
}

std::size_t bytes_sent(Ring& ring) {
    const std::string counter = "total_net_output_bytes:";
    std::size_t total = 0;
    for (const Redis& node : ring) {
        const std::string stats = node.command({"INFO", "stats"}).text;
        total += std::stoul(stats.substr(stats.find(counter) + counter.size()));
    }
    return total;
}

}  // namespace

TEST_CASE("a repair copies what a node has lost, and nothing else", "[repair]") {
    Origin origin(cacheable(noise(40'000)));
    Ring ring(3);
    const Proxy proxy(origin, ring.nodes(), two_copies);
    fill(proxy, ring, 300);
    lose(ring[0], 10);
    const std::size_t before = bytes_sent(ring);

    CHECK(repair(proxy) == 10);

    CHECK(bytes_sent(ring) - before < 15 * 40'000);
    ring.await_entries(600);
    CHECK(repair(proxy) == 0);
    ring[1].kill();
    CHECK(get_each(proxy, numbered("/", 300)).verdicts() == Tally{{redis_hit, 300}});
}

TEST_CASE("a repair of 30 among 15,000 entries reads under 1% of one copy", "[.][full][repair]") {
    Origin origin(cacheable(noise(4000)));
    Ring ring(3);
    const Proxy proxy(origin, ring.nodes(), two_copies);
    fill(proxy, ring, 15'000);
    lose(ring[0], 30);
    const std::size_t before = bytes_sent(ring);

    CHECK(repair(proxy) == 30);

    CHECK(bytes_sent(ring) - before < 15'000 * 4000 / 100);
    ring.await_entries(30'000);
}

TEST_CASE("a repair replaces the older copy with the newer", "[repair]") {
    Site origin;
    Ring ring(2);
    const Proxy proxy(origin, ring.nodes(), two_copies);
    fill(proxy, ring, 1);
    const Redis& behind = ring[GENERATE(0U, 1U)];
    const std::string key = behind.entries().at(0);
    const std::string older = behind.command({"DUMP", key}).text;
    origin.change();
    for (const Redis& node : ring) node.command({"DEL", key});
    fill(proxy, ring, 1);
    behind.command({"RESTORE", key, "600000", older, "REPLACE"});

    CHECK(repair(proxy) == 1);

    for (const Redis& node : ring) CHECK(node.command({"HGET", key, "v"}).text.ends_with("v2"));
}

TEST_CASE("a node that returns empty is refilled from the other copies", "[repair]") {
    Site origin;
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes(), two_copies);
    fill(fleet[0], ring, 200);
    const std::size_t share = ring[0].entries().size();

    ring[0].restart();

    ring[0].await_entries(share);
    ring[1].kill();
    CHECK(get_each(fleet[1], numbered("/", 200)).verdicts() == Tally{{redis_hit, 200}});
}

TEST_CASE("a repair says so if a node refuses its copies", "[repair]") {
    Site origin;
    Ring ring(2);
    const Proxy proxy(origin, ring.nodes(), two_copies);
    fill(proxy, ring, 20);
    lose(ring[0], 5);
    ring[0].command({"CONFIG", "SET", "maxmemory", "1"});

    REQUIRE(post(proxy, "/repair").status == 202);

    await_ring(proxy, "/repair/running", "false");
    CHECK(ring_says(proxy, "/repair/error") == "a node failed, or the ring changed");
}

TEST_CASE("a repair is refused while one runs, and without Redis", "[repair]") {
    Site origin;
    const Ring ring(2);
    const Proxy proxy(origin, ring.nodes(), two_copies + "resharding: {copy_rate: 10/s}");
    fill(proxy, ring, 200);

    CHECK(post(proxy, "/repair").status == 202);
    CHECK(contains(post(proxy, "/repair").body, "running already"));
    CHECK(contains(post(Proxy(origin), "/repair").body, "no Redis nodes"));
}

TEST_CASE("the permissions in the manual are enough to fill, repair, purge and invalidate", "[repair]") {
    Site origin;
    Ring ring(2);
    Nodes nodes;
    for (const Redis& node : ring) {
        node.command({"ACL",      "SETUSER",      "levee", "on",      ">secret",  "~levee:*",   "&levee:*",
                      "+evalsha", "+script|load", "+info", "+ping",   "+time",    "+subscribe", "+publish",
                      "+scan",    "+get",         "+set",  "+unlink", "+pexpire", "+pttl",      "+hget",
                      "+hmget",   "+hset",        "+hdel", "+hkeys",  "+hlen",    "+hexists",   "+hincrby"});
        nodes.push_back({node.name(), "redis://levee:secret@" + node.port().address()});
    }
    const Proxy proxy(origin, nodes, two_copies + short_touch);
    fill(proxy, ring, 10);
    lose(ring[0], 1);

    CHECK(repair(proxy) == 1);
    proxy.ask({.method = "POST", .target = "/1"});
    CHECK(purge(proxy, R"("all": true)") == 200);

    ring.await_entries(0);
    for (const Redis& node : ring) CHECK(node.command({"ACL", "LOG"}).items.empty());
}
