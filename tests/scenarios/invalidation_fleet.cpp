#include "kit/purging.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

bool comes_to_read(const Proxy& proxy, const std::string& target, const std::string& body) {
    return eventually([&] { return proxy.get(target).body == body; });
}

}  // namespace

TEST_CASE("a change is seen at once through its proxy, then through all, and stays out of the log",
          "[invalidation][fleet]") {
    Site origin;
    Ring ring(3);
    Fleet fleet(3, origin, ring.nodes(), GENERATE(as<std::string>(), "", memory_off, "redis: {copies: 2}"));
    for (Proxy& proxy : fleet) get_each(proxy, {"/", "/other"});
    int version = 1;

    for (const std::string method : {"POST", "PUT", "PATCH", "DELETE"}) {
        const std::string current = "v" + std::to_string(++version);
        CHECK(fleet[0].ask({method, "/"}).status == 204);
        CHECK(fleet[0].get("/").body == current);
        for (Proxy& proxy : fleet) CHECK(comes_to_read(proxy, "/", current));
    }

    for (Proxy& proxy : fleet) {
        CHECK(proxy.get("/other").body == "v1");
        CHECK(proxy.metric("levee_purge_records") + proxy.metric("levee_purge_owed") == 0);
    }
}

TEST_CASE("a POST does not wait for a proxy that is paused", "[invalidation][fleet]") {
    Site origin;
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, long_touch);
    fleet[1].get("/");

    fleet[1].process().freeze();
    CHECK(fleet[0].ask({"POST", "/"}).status == 204);
    fleet[1].process().resume();

    CHECK(comes_to_read(fleet[1], "/", "v2"));
}

TEST_CASE("a POST takes the copies of a key that is hot at another proxy", "[invalidation][fleet]") {
    Site origin;
    Ring ring(5);
    Proxy reader(origin, ring.nodes(), memory_off + "hot_keys: {threshold: 1/s, cool_after: 1m}");
    Proxy writer(origin, ring.nodes());
    const std::vector<std::string> reads(20, "/");
    REQUIRE(eventually([&] { return get_each(reader, reads).size() == 20 && ring.holders().size() == 3; }));

    writer.ask({"POST", "/"});

    CHECK(get_each(reader, reads).bodies() == Tally{{"v2", 20}});
}

TEST_CASE("a fetch that a POST at another proxy overtakes is not kept", "[invalidation][fleet]") {
    Gate overtaken;
    Origin origin([&](Exchange& exchange) {
        if (exchange.number == 1) exchange.wait(overtaken);
        exchange.respond(cacheable(exchange.number == 1 ? "v1" : "v2"));
    });
    Ring ring(1);
    Fleet fleet(2, origin, ring.nodes());
    Crowd early(fleet[1], 1, "/");
    origin.await_fetches(1);

    fleet[0].ask({"POST", "/"});
    if (GENERATE(true, false)) CHECK(fleet[0].get("/").body == "v2");
    overtaken.open();

    CHECK(early.collect().statuses() == Tally{{"200", 1}});
    CHECK(fleet[0].get("/").body == "v2");
    CHECK(comes_to_read(fleet[1], "/", "v2"));
}

TEST_CASE("a POST that the owner missed goes to the log after all", "[invalidation][fleet]") {
    Site origin;
    Ring ring(3);
    Links links(ring);
    Proxy writer(origin, links.nodes(), short_touch);
    Proxy reader(origin, ring.nodes(), short_touch + memory_off);
    const std::string page = page_on(ring[0], reader);
    await_fills(ring);
    links[0].cut();

    CHECK(writer.ask({"POST", page}).status == 204);

    CHECK(writer.get(page).body == "v2");
    CHECK(comes_to_read(reader, page, "v2"));
}

TEST_CASE("a proxy does not read back from Redis what it could not invalidate there",
          "[invalidation][fleet]") {
    Site origin;
    Ring ring(3);
    Links links(ring);
    Proxy proxy(origin, links.nodes(), long_touch);
    const std::string page = page_on(ring[0], proxy);
    await_fills(ring);
    links.cut();
    CHECK(proxy.ask({"POST", page}).status == 204);
    proxy.await_node_down("a");

    links[0].heal();
    proxy.await_node_up("a");

    CHECK(proxy.get(page).body == "v2");
}

TEST_CASE("a proxy that lost its subscriptions rechecks its memory against Redis", "[invalidation][fleet]") {
    Site origin;
    Ring ring(GENERATE(1U, 3U));
    Links links(ring);
    Proxy writer(origin, ring.nodes(), long_touch);
    Proxy away(origin, links.nodes(), long_touch);
    get_each(away, {"/", "/other"});
    await_fills(ring);
    links.cut();
    for (const Redis& node : ring) away.await_node_down(node.name());

    writer.ask({"POST", "/"});
    links.heal();
    for (const Redis& node : ring) away.await_node_up(node.name());

    CHECK(away.get("/").body == "v2");
    CHECK(away.get("/other").verdict() == redis_hit);
    CHECK(away.get("/other").verdict() == memory_hit);
}

TEST_CASE("a snapshot does not bring back what a POST took", "[invalidation][fleet]") {
    Site origin;
    Redis redis;
    Proxy proxy(origin, {redis.node()}, memory_off);
    proxy.get("/");
    redis.await_entries(1);
    REQUIRE(eventually([&] { return redis.leases().empty(); }));
    redis.command({"SAVE"});
    proxy.ask({"POST", "/"});

    redis.kill();
    proxy.await_node_down("a");
    redis.restart();
    proxy.await_node_up("a");

    CHECK(proxy.get("/").body == "v2");
}

TEST_CASE("a stream of POSTs costs no other entry and leaves nothing behind", "[invalidation][fleet]") {
    Site origin;
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes());
    const auto pages = numbered("/page/", 50);
    for (Proxy& proxy : fleet) get_each(proxy, pages);

    Client writer(fleet[0]);
    for (const std::string& target : numbered("/form/", 300)) writer.ask({"POST", target});

    for (Proxy& proxy : fleet) {
        CHECK(get_each(proxy, pages).verdicts() == Tally{{memory_hit, 50}});
        CHECK(proxy.metric("levee_purge_records") == 0);
    }
    for (const Redis& node : ring) {
        // Besides the entries, there is only the purge log.
        CHECK(eventually([&] { return node.keys("*").size() == node.entries().size() + 1; }));
    }
}
