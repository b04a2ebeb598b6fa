#include <optional>
#include <thread>

#include "kit/scenario.hpp"

using namespace kit;
using namespace std::chrono_literals;

TEST_CASE("a crowd on a cold URL costs one fetch", "[flight]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin, GENERATE("", "memory: {size: 0}"));
    origin.hold();
    Crowd crowd(proxy, 100, "/");
    proxy.await_waiters(100);

    origin.release();

    const Responses responses = crowd.collect();
    CHECK(responses.bodies() == Tally{{"hello", 100}});
    CHECK(responses.verdicts().at(collapsed) == 99);
    CHECK(origin.fetches() == 1);
    proxy.await_waiters(0);
}

TEST_CASE("400 clients on 4 proxies and 3 nodes cost one fetch", "[flight][fleet]") {
    Origin origin(cacheable("hello"));
    Ring ring(3);
    Fleet fleet(4, origin, ring.nodes());
    origin.hold();
    Crowd crowd;
    for (Proxy& proxy : fleet) crowd.add(proxy, 100, "/");
    fleet.await_metric("levee_waiters", 400);
    fleet.await_metric("levee_lease_waiters", 3);

    origin.release();

    // The kit's lease outlasts its patience, so the other proxies must have been woken by a message.
    const Responses responses = crowd.collect();
    CHECK(responses.bodies() == Tally{{"hello", 400}});
    CHECK(responses.verdicts() == Tally{{stored, 1}, {collapsed, 399}});
    CHECK(origin.fetches() == 1);
}

TEST_CASE("waiters get bytes as they arrive, and so does a latecomer", "[flight]") {
    Gate rest;
    Origin origin([&](Exchange& exchange) {
        exchange.start(cacheable("first"));
        exchange.wait(rest);
        exchange.send("second");
        exchange.finish();
    });
    Proxy proxy(origin);
    origin.hold();
    Crowd crowd(proxy, 10, "/");
    proxy.await_waiters(10);
    origin.release();
    for (Client& client : crowd) client.receive_head();
    Client latecomer(proxy);
    latecomer.send({});
    latecomer.receive_head();

    for (Client& client : crowd) CHECK(client.read_body(5) == "first");
    CHECK(latecomer.read_body(5) == "first");
    rest.open();

    for (Client& client : crowd) CHECK(client.read_body() == "second");
    CHECK(latecomer.read_body() == "second");
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a first client that leaves or does not read holds nobody up", "[flight]") {
    const bool leaves = GENERATE(true, false);
    const std::string body = noise(8'000'000);  // More than the sockets of a client can hold.
    Origin origin(cacheable(body));
    Proxy proxy(origin);
    origin.hold();
    std::optional<Crowd> first(std::in_place, proxy, 1, "/");
    origin.await_fetches(1);
    Crowd followers(proxy, 5, "/");
    proxy.await_waiters(6);

    if (leaves) first.reset();
    origin.release();

    CHECK(followers.collect().bodies() == Tally{{body, 5}});
    CHECK(origin.fetches() == 1);
}

TEST_CASE("waiters for other variants regroup into one flight each", "[flight]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(cacheable(exchange.request.header("X-Theme")).with("Vary", "X-Theme"));
    });
    Proxy proxy(origin);
    const auto themes = numbered("theme", 3);
    origin.hold();
    Crowd crowd;
    for (const std::string& theme : themes) crowd.add(proxy, 10, "/", {{"X-Theme", theme}});
    proxy.await_waiters(30);

    origin.release();

    const Responses responses = crowd.collect();
    for (std::size_t i = 0; i < responses.size(); ++i) CHECK(responses[i].body == themes[i / 10]);
    CHECK(origin.fetches() == 3);
}

TEST_CASE("waiters for an unstorable response leave in parallel, and the next ones do not wait", "[flight]") {
    Gate others;
    Origin origin([&](Exchange& exchange) {
        if (exchange.number > 1) exchange.wait(others);
        exchange.respond(exchange.number > 40 ? cacheable() : marked("no-store"));
    });
    Proxy proxy(origin);
    origin.hold();
    Crowd first_wave(proxy, 20, "/");
    proxy.await_waiters(20);

    origin.release();
    origin.await_fetches(20);
    Crowd second_wave(proxy, 20, "/");
    origin.await_fetches(40);
    others.open();

    CHECK(first_wave.collect().statuses() == Tally{{"200", 20}});
    CHECK(second_wave.collect().statuses() == Tally{{"200", 20}});
    CHECK(eventually([&] { return proxy.get("/").verdict() == memory_hit; }));
}

TEST_CASE("a failed fetch fails its waiters together and is not remembered", "[flight]") {
    Origin origin([](Exchange& exchange) {
        if (exchange.number == 1) return exchange.reset();
        echo_target(exchange);
    });
    Proxy proxy(origin);
    origin.hold();
    Crowd crowd(proxy, 20, "/");
    proxy.await_waiters(20);

    origin.release();

    CHECK(crowd.collect().statuses() == Tally{{"502", 20}});
    CHECK(origin.fetches() == 1);
    CHECK(proxy.get("/").verdict() == stored);
}

TEST_CASE("a failed fetch fails the waiters on other proxies too, and frees its lease", "[flight][fleet]") {
    Origin origin([](Exchange& exchange) {
        if (exchange.number == 1) return exchange.reset();
        echo_target(exchange);
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()});
    origin.hold();
    Crowd holder(fleet[0], 1, "/");
    origin.await_fetches(1);
    Crowd waiters(fleet[1], 5, "/");
    fleet[1].await_waiters(5);
    fleet[1].await_metric("levee_lease_waiters", 1);

    origin.release();

    CHECK(holder.collect().statuses() == Tally{{"502", 1}});
    CHECK(waiters.collect().statuses() == Tally{{"502", 5}});
    CHECK(origin.fetches() == 1);
    CHECK(fleet[1].get("/").verdict() == stored);
}

TEST_CASE("a body that trickles for three lease lifetimes is downloaded once", "[flight][fleet]") {
    Origin origin([](Exchange& exchange) {
        exchange.start(cacheable(""));
        for (int piece = 0; piece < 60; ++piece) {
            std::this_thread::sleep_for(100ms);
            exchange.send("x");
        }
        exchange.finish();
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, "redis: {lease: 2s}");

    Crowd crowd;
    for (Proxy& proxy : fleet) crowd.add(proxy, 5, "/");

    CHECK(crowd.collect().bodies() == Tally{{std::string(60, 'x'), 10}});
    CHECK(origin.fetches() == 1);
}

TEST_CASE("one proxy takes over when the lease holder is killed", "[flight][fleet]") {
    Origin origin(cacheable("hello"));
    Redis redis;
    Fleet fleet(3, origin, {redis.node()}, "redis: {lease: 2s}");
    origin.hold();
    const Crowd doomed(fleet[0], 1, "/");
    origin.await_fetches(1);
    Crowd crowd(fleet[1], 5, "/");
    crowd.add(fleet[2], 5, "/");
    fleet.await_metric("levee_lease_waiters", 2);

    fleet[0].kill();
    origin.await_fetches(2);
    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"hello", 10}});
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a busy key is renewed once for the fleet before it expires, and nobody waits", "[flight][fleet]") {
    Origin origin([](Exchange& exchange) {
        // The slower the origin, the earlier the refresh: this leaves seconds to spare.
        if (exchange.number == 1) std::this_thread::sleep_for(2s);
        exchange.respond(exchange.number == 1 ? marked("max-age=8", "old") : cacheable("new"));
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, "cache: {ttl_jitter: 0%}");
    for (Proxy& proxy : fleet) proxy.get("/");
    const auto all_hit = [&](const std::string& body) {
        bool same = true;
        for (Proxy& proxy : fleet) {
            const Response response = proxy.get("/");
            REQUIRE(response.verdict().starts_with("hit"));
            REQUIRE(response.ttl() >= 0);
            same = same && response.body == body;
        }
        return same;
    };

    origin.hold();
    REQUIRE(eventually([&] { return all_hit("old") && origin.fetches() > 1; }));
    CHECK(all_hit("old"));
    origin.release();

    CHECK(eventually([&] { return all_hit("new"); }));
    CHECK(origin.fetches() == 2);
    CHECK(fleet[0].metric("levee_refreshes_total") + fleet[1].metric("levee_refreshes_total") >= 1);
}
