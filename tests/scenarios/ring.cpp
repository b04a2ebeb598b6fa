#include "kit/caching.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const std::string no_memory = "memory: {size: 0}\n";

}  // namespace

TEST_CASE("what one proxy fetched another finds in Redis and then keeps in memory", "[ring]") {
    Origin origin(cacheable("hello").with("X-Custom", "kept"));
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes());
    fleet[0].get("/");
    ring.await_entries(1);

    const Response hit = fleet[1].get("/");

    CHECK(hit.verdict() == redis_hit);
    CHECK(hit.body == "hello");
    CHECK(hit.header("X-Custom") == "kept");
    CHECK(fleet[1].get("/").verdict() == memory_hit);
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a lease lasts as long as its fetch, and every key expires", "[ring]") {
    Origin origin(cacheable());
    Redis redis;
    Proxy proxy(origin, {redis.node()});
    const auto expires = [&](const std::string& key) {
        return std::stoll(redis.command({"PTTL", key}).text) > 0;
    };
    origin.hold();
    const Crowd client(proxy, 1, "/");
    origin.await_fetches(1);
    CHECK(expires(redis.leases().at(0)));

    origin.release();

    CHECK(eventually([&] { return redis.leases().empty(); }));
    CHECK(expires(redis.entries().at(0)));
}

TEST_CASE("10,000 keys spread by weight, and a second proxy finds them all", "[ring]") {
    Origin origin(echo_target);
    Ring ring(4);
    Nodes nodes = ring.nodes();
    nodes[3].weight = 2;
    Proxy first(origin, nodes);
    const auto targets = numbered("/", 10'000);
    get_each(first, targets);
    ring.await_entries(10'000);

    for (const Node& node : nodes) CHECK(ring.named(node.name).entries().size() <= node.weight * 2'200U);

    Proxy second(origin, Nodes(nodes.rbegin(), nodes.rend()));
    CHECK(get_each(second, targets).verdicts() == Tally{{redis_hit, 10'000}});
    CHECK(origin.fetches() == 10'000);
}

TEST_CASE("a fifth node takes about a fifth of the keys, and no other key moves", "[ring]") {
    Origin origin(echo_target);
    Ring ring(5);
    Nodes four = ring.nodes();
    four.pop_back();
    Proxy before(origin, four);
    const auto targets = numbered("/", 1000);
    get_each(before, targets);
    ring.await_entries(1000);

    Proxy after(origin, ring.nodes());
    const std::size_t moved = get_each(after, targets).verdicts()[stored];

    CHECK((150 < moved && moved < 250));
    ring[4].await_entries(moved);
}

TEST_CASE("a node keeps its keys when its address changes", "[ring]") {
    Origin origin(echo_target);
    Ring ring(2);
    Link new_address(ring[0]);
    Proxy before(origin, ring.nodes());
    get_each(before, numbered("/", 50));
    ring.await_entries(50);

    Proxy after(origin, {new_address.node(), ring[1].node()});

    CHECK(get_each(after, numbered("/", 50)).verdicts() == Tally{{redis_hit, 50}});
}

TEST_CASE("with two copies the death of a node costs no fetch", "[ring]") {
    Origin origin(echo_target);
    Ring ring(3);
    Proxy proxy(origin, ring.nodes(), no_memory + "redis: {copies: 2}");
    get_each(proxy, numbered("/", 50));
    ring.await_entries(100);

    ring[0].kill();

    CHECK(get_each(proxy, numbered("/", 50)).verdicts() == Tally{{redis_hit, 50}});
}

TEST_CASE("a dead node is skipped, and readmitted when it is back", "[ring]") {
    Origin origin(echo_target);
    Ring ring(2);
    Proxy proxy(origin, ring.nodes(), no_memory);

    ring[0].kill();
    proxy.await_node_down("a");
    CHECK(get_each(proxy, numbered("/during/", 50)).verdicts() == Tally{{stored, 50}});
    ring[1].await_entries(50);

    ring[0].restart();
    proxy.await_node_up("a");
    CHECK(get_each(proxy, numbered("/after/", 50)).verdicts() == Tally{{stored, 50}});
    CHECK(eventually([&] { return !ring[0].entries().empty(); }));
}

TEST_CASE("a frozen node causes no error and is readmitted when it thaws", "[ring]") {
    Origin origin(echo_target);
    Redis redis;
    Proxy proxy(origin, {redis.node()}, no_memory + "redis: {timeout: 1s}");
    get_each(proxy, numbered("/", 50));

    redis.freeze();
    for (const std::string& target : numbered("/", 50)) CHECK(proxy.get(target).body == target);
    proxy.await_node_down("a");

    redis.resume();
    CHECK(eventually([&] { return proxy.get("/0").verdict() == redis_hit; }));
    for (const std::string& target : numbered("/", 50)) CHECK(proxy.get(target).body == target);
}

TEST_CASE("a proxy starts without its Redis and uses it once it is there", "[ring]") {
    Origin origin(cacheable());
    Redis redis;
    redis.kill();
    Proxy proxy(origin, {redis.node()}, no_memory);
    CHECK(proxy.get("/").status == 200);

    redis.restart();

    CHECK(eventually([&] { return proxy.get("/").verdict() == redis_hit; }));
}

TEST_CASE("a proxy that loses Redis while it waits for a lease fetches for itself", "[ring]") {
    Origin origin(cacheable("hello"));
    Redis redis;
    Link link(redis);
    Proxy holder(origin, {redis.node()}, "redis: {lease: 2s}");
    Proxy cut_off(origin, {link.node()}, "redis: {lease: 2s}");
    origin.hold();
    Crowd crowd(holder, 1, "/");
    origin.await_fetches(1);
    crowd.add(cut_off, 10, "/");
    cut_off.await_metric("levee_lease_waiters", 1);

    link.cut();
    origin.await_fetches(2);
    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"hello", 11}});
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a stored value that is damaged is a miss and is replaced", "[ring]") {
    const std::string damage = GENERATE("value:sub(1, -2)", "value:gsub('hello', 'jello')", "'nonsense'");
    Origin origin(cacheable("hello"));
    Redis redis;
    Proxy proxy(origin, {redis.node()}, no_memory);
    // Until the fill has ended, a request would join it and not look in Redis.
    fill(proxy, redis, "/");

    redis.command({"EVAL",
                   "for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do"
                   "  local value = redis.call('HGET', KEYS[1], field)"
                   "  redis.call('HSET', KEYS[1], field, (" +
                       damage + ")) end",
                   "1", redis.entries().at(0)});

    CHECK(proxy.get("/").body == "hello");
    CHECK(origin.fetches() == 2);
    CHECK(eventually([&] { return proxy.get("/").verdict() == redis_hit; }));
}

TEST_CASE("a node may need a password or an ACL user", "[ring]") {
    Origin origin(cacheable());
    Redis redis({.password = "secret"});
    redis.command({"ACL", "SETUSER", "cache", "on", ">word", "~levee:*", "&levee:*", "+@all"});
    Proxy by_password(origin, {redis.node()});
    Proxy by_user(origin, {Node{"a", "redis://cache:word@" + redis.port().address()}});

    by_password.get("/");
    redis.await_entries(1);

    CHECK(by_user.get("/").verdict() == redis_hit);
}

TEST_CASE("proxies in different namespaces share nothing", "[ring]") {
    Origin origin(cacheable());
    Redis redis;
    Proxy usual(origin, {redis.node()});
    Proxy other(origin, {redis.node()}, "redis: {namespace: other}");
    usual.get("/");
    redis.await_entries(1);

    CHECK(other.get("/").verdict() == stored);
    CHECK(eventually([&] { return redis.keys("other:c:*").size() == 1; }));
}
