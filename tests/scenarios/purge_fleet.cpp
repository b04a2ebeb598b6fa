#include <csignal>
#include <optional>

#include "kit/caching.hpp"
#include "kit/json.hpp"
#include "kit/purging.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const std::string purge_log = "levee:purges:1";

/// Returns once the logs count. By then every proxy has sent a heartbeat that is later than all that it
/// holds, so whatever it holds is too old to be served once it has lapsed.
void await_heartbeats(const Proxy& proxy) {
    REQUIRE(purge_url(proxy, "/unused") == 200);
}

}  // namespace

TEST_CASE("every kind of purge reaches every proxy's memory and every copy", "[purge][fleet]") {
    Site origin;
    Ring ring(GENERATE(1U, 2U, 3U));
    Fleet fleet(3, origin, ring.nodes(), short_touch);
    Proxy& reader = fleet[2];
    for (Proxy& proxy : fleet) get_each(proxy, {"/news/1", "/other"});
    int version = 1;

    for (const std::string order : {R"("urls": ["http://site.test/news/1"])", R"("prefixes": ["/news/"])",
                                    R"("tags": ["news"])", R"("tags": ["news"], "soft": true)"}) {
        CAPTURE(order);
        origin.change();
        const std::string current = "v" + std::to_string(++version);
        CHECK(purge(fleet[0], order) == 200);
        CHECK(reader.get("/news/1").body == current);
        for (Proxy& proxy : fleet) CHECK(proxy.get("/news/1").body == current);
        CHECK(reader.get("/other").body == "v1");
    }
    CHECK(purge(fleet[1], R"("all": true)") == 200);
    for (Proxy& proxy : fleet) CHECK(proxy.get("/other").body == "v5");
}

TEST_CASE("purging a hot key costs the fleet one fetch", "[purge][fleet]") {
    Site origin;
    Ring ring(3);
    Fleet fleet(4, origin, ring.nodes(), short_touch + "hot_keys: {threshold: 1/s, cool_after: 1m}");
    REQUIRE(eventually([&] {
        for (Proxy& proxy : fleet) get_each(proxy, std::vector<std::string>(20, "/"));
        return ring.holders().size() == 3;
    }));
    origin.change();

    CHECK(purge(fleet[0], GENERATE(R"("urls": ["http://site.test/"])", R"("all": true, "soft": true)")) ==
          200);
    fleet.await_metric("levee_purge_records", 4);
    origin.hold();
    Crowd crowd;
    for (Proxy& proxy : fleet) crowd.add(proxy, 25, "/");
    fleet.await_metric("levee_waiters", 100);
    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"v2", 100}});
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a 200 or 304 that a purge overtakes reaches nobody who came after", "[purge][fleet]") {
    const bool revalidates = GENERATE(false, true);
    const std::size_t overtaken = revalidates ? 2 : 1;
    Origin origin([&](Exchange& exchange) {
        const std::string version = exchange.number <= overtaken ? "v1" : "v2";
        exchange.respond(versioned(exchange.request, version).with("xkey", "news"));
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, short_touch);
    if (revalidates) {
        for (Proxy& proxy : fleet) proxy.get("/");
        purge(fleet[0], R"("all": true, "soft": true)");
    }
    origin.hold();
    Crowd early(fleet[0], 1, "/");
    origin.await_fetches(overtaken);

    CHECK(purge(fleet[1], R"("tags": ["news"])") == 200);
    Crowd late(fleet[0], 5, "/");
    late.add(fleet[1], 5, "/");
    fleet.await_metric("levee_waiters", 11);
    origin.release();

    CHECK(early.collect().statuses() == Tally{{"200", 1}});
    CHECK(late.collect().bodies() == Tally{{"v2", 10}});
    for (Proxy& proxy : fleet) CHECK(proxy.get("/").body == "v2");
    CHECK(origin.fetches() == overtaken + 1);
}

TEST_CASE("a client that comes after a purge neither joins an older stream nor waits for it",
          "[purge][fleet]") {
    Gate rest;
    Origin origin([&](Exchange& exchange) {
        if (exchange.number > 1) return void(exchange.respond(cacheable("v2")));
        exchange.start(cacheable("v1"));
        exchange.wait(rest);
        exchange.finish();
    });
    Ring ring(GENERATE(0U, 1U));
    Proxy proxy(origin, ring.nodes(), short_touch);
    Client early(proxy);
    early.send({});
    early.receive_head();

    CHECK(purge_url(proxy, "/") == 200);

    CHECK(proxy.get("/").body == "v2");
    rest.open();
    CHECK(early.read_body() == "v1");
    CHECK(proxy.get("/").body == "v2");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a purge does not wait for one node of three that is frozen or dead", "[purge][fleet]") {
    const bool dies = GENERATE(false, true);
    Site origin;
    Ring ring(3);
    // Nothing that waits for the frozen node times out within the test.
    Fleet fleet(2, origin, ring.nodes(), short_touch + "redis: {timeout: 1m}");
    const std::string page = page_on(ring[0], fleet[1]);
    origin.change();

    dies ? ring[0].kill() : ring[0].freeze();
    CHECK(purge_url(fleet[0], page) == 200);
    if (!dies) ring[0].resume();

    for (Proxy& proxy : fleet) CHECK(proxy.get(page).body == "v2");
}

TEST_CASE("a purge crosses a fleet in which no two proxies reach the same nodes", "[purge][fleet]") {
    Site origin;
    Ring ring(3);
    Links left(ring);
    Links right(ring);
    Proxy purger(origin, left.nodes(), short_touch);
    Proxy reader(origin, right.nodes(), short_touch);
    get_each(reader, {"/", "/other"});
    await_fills(ring);
    origin.change();
    left[0].cut();
    right[1].cut();

    CHECK(purge_url(purger, "/") == 200);

    CHECK(reader.get("/").body == "v2");
    CHECK(reader.get("/other").body == "v1");
}

TEST_CASE("a purge without a majority answers 202, holds here, and is completed later", "[purge][fleet]") {
    Site origin;
    Ring ring(3);
    Links links(ring);
    Proxy purger(origin, links.nodes(), "purge: {in_touch_for: 2s, timeout: 300ms, allow: 127.0.0.1}");
    Proxy other(origin, ring.nodes(), short_touch);
    for (Proxy* proxy : {&purger, &other}) get_each(*proxy, {"/a", "/b"});
    await_fills(ring);
    origin.change();
    links.cut();

    const Response answer = purger.admin().ask(purge_order(R"("urls": ["/a"])"));

    CHECK(answer.status == 202);
    CHECK_FALSE(json_of(answer).at("complete").as_bool());
    CHECK(purger.ask({"PURGE", "/b"}).status == 202);
    CHECK(purger.metric("levee_purges_incomplete_total") == 2);
    CHECK(get_each(purger, {"/a", "/b"}).bodies() == Tally{{"v2", 2}});
    links.heal();
    CHECK(eventually([&] { return get_each(other, {"/a", "/b"}).bodies() == Tally{{"v2", 2}}; }));
    purger.await_metric("levee_purge_owed", 0);
}

TEST_CASE("a proxy that is told to stop first completes the purges that it owes", "[purge][fleet]") {
    Site origin;
    Redis redis;
    Link link(redis);
    Proxy purger(origin, {link.node()},
                 "purge: {in_touch_for: 2s, timeout: 300ms}\nclients: {drain_timeout: 15s}");
    Proxy other(origin, {redis.node()}, short_touch);
    other.get("/a");
    origin.change();
    link.cut();
    REQUIRE(purge_url(purger, "/a") == 202);

    purger.process().signal(SIGTERM);
    purger.process().await_log("finishing the open requests");
    link.heal();

    CHECK(purger.process().wait() == 0);
    CHECK(eventually([&] { return other.get("/a").body == "v2"; }));
}

TEST_CASE("a purge waits for a proxy that is in touch, but not for one that has left", "[purge][fleet]") {
    Site origin;
    Redis redis;
    Proxy purger(origin, {redis.node()}, "purge: {in_touch_for: 500ms, timeout: 1s}");
    Proxy other(origin, {redis.node()}, long_touch);
    const auto completes = [&] { return purge_url(purger, "/") == 200; };
    REQUIRE(eventually(completes));

    other.process().freeze();
    CHECK_FALSE(completes());

    CHECK(other.process().stop() == 0);
    CHECK(eventually(completes));
}

TEST_CASE("a proxy that is cut off or paused during a purge is current once it has answered",
          "[purge][fleet]") {
    const std::string fault = GENERATE("cut", "silent", "paused");
    CAPTURE(fault);
    Site origin;
    Redis redis;
    Link link(redis);
    Proxy purger(origin, {redis.node()}, short_touch);
    Proxy away(origin, {link.node()}, short_touch + "redis: {timeout: 1s}");
    get_each(away, {"/during", "/after"});
    await_heartbeats(purger);
    origin.change();

    if (fault == "cut") link.cut();
    if (fault == "silent") link.silence();
    if (fault == "paused") away.process().freeze();
    CHECK(purge(purger, R"("all": true)") == 200);
    away.process().resume();

    CHECK(away.get("/during").body == "v2");
    link.heal();
    away.await_metric("levee_purge_in_touch", 1);
    CHECK(away.get("/after").body == "v2");
}

TEST_CASE("a proxy out of touch says so, revalidates, and serves unconfirmed only if it must",
          "[purge][fleet]") {
    Site origin;
    Redis redis;
    Proxy proxy(origin, {redis.node()}, short_touch);
    get_each(proxy, {"/a", "/b"});
    await_heartbeats(proxy);

    redis.kill();
    proxy.process().await_log("is out of touch");

    CHECK(proxy.metric("levee_purge_in_touch") == 0);
    CHECK_FALSE(admin_json(proxy, "/health").at("purges").at("in_touch").as_bool());
    CHECK(proxy.get("/a").verdict() == "fwd=stale; fwd-status=304; stored");
    origin.stop();
    CHECK(proxy.get("/b").detail() == "unconfirmed");
    redis.restart();
    proxy.await_metric("levee_purge_in_touch", 1);
    CHECK(proxy.get("/b").status == 502);
}

TEST_CASE("a purge holds when Redis keeps the page but loses the record", "[purge][fleet]") {
    const Arguments loss =
        GENERATE(Arguments{"DEL", purge_log}, Arguments{"SET", purge_log, "nonsense"},
                 Arguments{"HSET", purge_log, "state", "nonsense"},
                 Arguments{"HSET", purge_log, "1", "nonsense"}, Arguments{"HDEL", purge_log, "1"});
    CAPTURE(loss);
    Site origin;
    Redis redis;
    Proxy purger(origin, {redis.node()}, "purge: {in_touch_for: 500ms}");
    fill(purger, redis, "/");
    const std::string key = redis.entries().at(0);
    const std::string page = redis.command({"DUMP", key}).text;
    origin.change();
    CHECK(purge_url(purger, "/") == 200);
    purger.kill();

    REQUIRE(redis.keys(purge_log).size() == 1);
    redis.command(loss);
    redis.command({"RESTORE", key, "60000", page, "REPLACE"});

    CHECK(Proxy(origin, {redis.node()}).get("/").body == "v2");
}

TEST_CASE("the log keeps to its size, and a purge holds for a proxy that missed it there", "[purge][fleet]") {
    const std::string small_log = "purge: {in_touch_for: 2s, max_log_size: 1KiB}";
    Site origin;
    Redis redis;
    Link link(redis);
    Proxy purger(origin, {redis.node()}, small_log);
    Proxy away(origin, {link.node()}, small_log);
    fill(away, redis, "/");
    origin.change();
    link.cut();

    CHECK(purge_url(purger, "/") == 200);
    for (const std::string& url : numbered("/other/", 50)) CHECK(purge_url(purger, url) == 200);
    link.heal();
    away.await_metric("levee_purge_in_touch", 1);

    CHECK(away.get("/").body == "v2");
    CHECK(std::stoi(redis.command({"HLEN", purge_log}).text) < 15);
}

TEST_CASE("a node that comes back from a snapshot does not bring back what was purged", "[purge][fleet]") {
    Site origin;
    Ring ring(GENERATE(1U, 3U));
    std::optional<Proxy> proxy(std::in_place, origin, ring.nodes(), short_touch);
    const auto pages = numbered("/", 20);
    get_each(*proxy, pages);
    await_fills(ring);
    for (Redis& node : ring) node.command({"SAVE"});
    origin.change();
    CHECK(purge(*proxy, R"("all": true)") == 200);
    proxy.reset();

    for (Redis& node : ring) node.restart();
    ring.await_entries(20);
    proxy.emplace(origin, ring.nodes());

    CHECK(get_each(*proxy, pages).bodies() == Tally{{"v2", 20}});
}

TEST_CASE("one node's restart costs no entry in memory or on another node", "[purge][fleet]") {
    Site origin;
    Ring ring(3);
    Proxy proxy(origin, ring.nodes());
    const auto pages = numbered("/", 60);
    get_each(proxy, pages);
    ring.await_entries(60);
    const std::size_t lost = ring[0].entries().size();

    ring[0].restart();
    REQUIRE(eventually([&] { return !ring[0].keys(purge_log).empty(); }));

    CHECK(get_each(proxy, pages).verdicts() == Tally{{memory_hit, 60}});
    CHECK(get_each(Proxy(origin, ring.nodes()), pages).verdicts() ==
          Tally{{redis_hit, 60 - lost}, {stored, lost}});
}

TEST_CASE("a proxy that starts after a purge knows of it, and takes the rest from Redis", "[purge][fleet]") {
    Site origin;
    Ring ring(3);
    Proxy purger(origin, ring.nodes(), short_touch);
    get_each(purger, {"/news/1", "/other"});
    ring.await_entries(2);
    origin.change();
    // A soft purge deletes nothing, so only the log can tell.
    CHECK(purge(purger, R"("tags": ["news"], "soft": true)") == 200);

    Proxy late(origin, ring.nodes(), short_touch);

    CHECK(late.get("/news/1").body == "v2");
    CHECK(late.get("/other").verdict() == redis_hit);
}

TEST_CASE("a purge works on a node that is full", "[purge][fleet]") {
    Site origin;
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, short_touch);
    fleet[1].get("/");
    redis.await_entries(1);
    redis.command({"CONFIG", "SET", "maxmemory", "1"});
    origin.change();

    CHECK(purge(fleet[0], R"("all": true)") == 200);

    CHECK(fleet[1].get("/").body == "v2");
    redis.await_entries(0);
}
