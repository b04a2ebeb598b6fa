#include "kit/caching.hpp"
#include "kit/scenario.hpp"

using namespace kit;

TEST_CASE("stale-while-revalidate serves a crowd at once, and costs one fetch", "[stale]") {
    Origin origin(in_turn({long_expired("stale-while-revalidate=1000"), cacheable("new")}));
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    fill(proxy, redis, "/");
    origin.hold();

    const Responses responses = Crowd(proxy, 20, "/").collect();

    CHECK(responses.bodies() == Tally{{"old", 20}});
    CHECK(responses.front().ttl() < 0);
    origin.await_fetches(2);
    CHECK(origin.last_request().header("If-None-Match") == "\"v1\"");
    origin.release();
    CHECK(eventually([&] { return proxy.get("/").body == "new"; }));
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a client waits for the origin past the stale window, or where stale is forbidden", "[stale]") {
    const std::string directives =
        GENERATE("stale-while-revalidate=50", "stale-while-revalidate=1000, must-revalidate",
                 "stale-while-revalidate=1000, no-cache");
    Origin origin(in_turn({long_expired(directives), cacheable("new")}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/").body == "new");
}

TEST_CASE("a route can give a stale window to a response that states none", "[stale]") {
    Origin origin(in_turn({marked("max-age=1", "old"), cacheable("new")}));
    Proxy proxy(origin, "routes: [{path: /*, stale_while_revalidate: 1h, early_refresh: false}]");
    proxy.get("/");
    origin.hold();

    REQUIRE(eventually([&] { return proxy.get("/").ttl() < 0; }));

    origin.release();
    CHECK(eventually([&] { return proxy.get("/").body == "new"; }));
}

TEST_CASE("a refresh that fails leaves the stale entry in use, and is tried again", "[stale]") {
    Origin origin(in_turn({long_expired("stale-while-revalidate=1000"), {.status = 503}, cacheable("new")}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(eventually([&] {
        const Response response = proxy.get("/");
        REQUIRE(response.verdict() == memory_hit);
        return response.body == "new";
    }));
    CHECK(origin.fetches() == 3);
}

TEST_CASE("a refresh that a user sets off does not store that user's page", "[stale][leaks]") {
    Origin origin([](Exchange& exchange) {
        if (exchange.number == 1)
            return void(exchange.respond(long_expired("public, stale-while-revalidate=1000")));
        exchange.respond(marked("", exchange.request.has("Cookie") ? "member" : "guest"));
    });
    Proxy proxy(origin, "cache: {default_ttl: 10m}");
    proxy.get("/");

    CHECK(proxy.get("/", {{"Cookie", "id=1"}}).body == "old");
    origin.await_fetches(2);

    std::string seen;
    REQUIRE(eventually([&] { return (seen = proxy.get("/").body) != "old"; }));
    CHECK(seen == "guest");
}

TEST_CASE("a user's request for a page that has expired costs one fetch", "[stale]") {
    Origin origin(long_expired("stale-if-error=1000"));
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    fill(proxy, redis, "/");

    fill(proxy, redis, "/", {{"Cookie", "id=1"}});
    fill(proxy, redis, "/");

    CHECK(origin.fetches() == 3);
}

TEST_CASE("another proxy refreshes when the one that was refreshing is killed", "[stale][fleet]") {
    Origin origin(in_turn({long_expired("stale-while-revalidate=1000"), cacheable("new")}));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, "redis: {lease: 2s}");
    fill(fleet[0], redis, "/");
    origin.hold();
    fleet[0].get("/");
    origin.await_fetches(2);

    fleet[0].kill();

    CHECK(fleet[1].get("/").body == "old");
    origin.await_fetches(3);
    origin.release();
    CHECK(eventually([&] { return fleet[1].get("/").body == "new"; }));
    CHECK(origin.fetches() == 3);
}

TEST_CASE("by default a page that was fresh stands in for 502 to 504 and a dead origin", "[stale]") {
    Origin origin([](Exchange& exchange) {
        const std::string status = exchange.request.header("X-Status");
        exchange.respond(status.empty() ? marked("max-age=2", "old")
                                        : Response{std::stoi(status), cacheable().fields});
    });
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis, without_early_refresh);
    fill(proxy, redis, "/");
    await_expiry(proxy, "/");

    for (const std::string status : {"502", "503", "504"}) {
        const Response response = fill(proxy, redis, "/", {{"X-Status", status}});
        CHECK(response.body == "old");
        CHECK(response.verdict() == "fwd=stale; fwd-status=" + status + "; detail=stale_if_error");
    }
    origin.stop();
    CHECK(fill(proxy, redis, "/").verdict() == "fwd=stale; detail=origin_unreachable");
    CHECK(fill(proxy, redis, "/", {{"Cookie", "id=1"}}).status == 502);
    origin.start();
    CHECK(proxy.get("/", {{"X-Status", "500"}}).status == 500);
}

TEST_CASE("stale does not stand in for a dead origin where it is forbidden or too old", "[stale]") {
    const std::map<std::string, Response> pages{
        {"/must-revalidate", marked("max-age=1, must-revalidate").with("ETag", "\"v1\"")},
        {"/proxy-revalidate", marked("max-age=1, proxy-revalidate")},
        {"/s-maxage", marked("s-maxage=1")},
        {"/no-window", marked("max-age=1, stale-if-error=0")},
        {"/past-its-window", long_expired("stale-if-error=50")},
        {"/never-fresh", long_expired()},
        {"/turned-off", marked("max-age=1")},
        {"/fetched-by-a-user", marked("public, max-age=1")},
    };
    Origin origin([&](Exchange& exchange) { exchange.respond(pages.at(exchange.request.target)); });
    Proxy proxy(origin, without_early_refresh + "\nroutes: [{path: /turned-off, stale_if_error: 0}]");
    for (const auto& [target, page] : pages) {
        const Fields fields = target == "/fetched-by-a-user" ? Fields{{"Cookie", "id=1"}} : Fields{};
        REQUIRE(proxy.get(target, fields).verdict() == stored);
    }

    origin.stop();

    for (const auto& [target, page] : pages) {
        CAPTURE(target);
        await_expiry(proxy, target);
        CHECK(proxy.get(target).status == 502);
    }
}

TEST_CASE("stale-if-error covers 500 too, until the origin is well again", "[stale]") {
    Origin origin(in_turn({long_expired("stale-if-error=1000"), {.status = 500}, cacheable("new")}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/").body == "old");
    CHECK(proxy.get("/").body == "new");
}

TEST_CASE("one error from the origin gives the whole fleet's crowd the stale page", "[stale][fleet]") {
    Origin origin(in_turn({marked("max-age=2", "old"), {.status = 503}}));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, without_early_refresh);
    fill(fleet[0], redis, "/");
    await_expiry(fleet[0], "/");
    origin.hold();
    Crowd crowd;
    for (Proxy& proxy : fleet) crowd.add(proxy, 10, "/");
    fleet.await_metric("levee_waiters", 20);
    fleet.await_metric("levee_lease_waiters", 1);

    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"old", 20}});
    CHECK(origin.fetches() == 2);
}

TEST_CASE("stale stands in for a fill that the origin limit turns away", "[stale][limit]") {
    Origin origin(long_expired("stale-if-error=1000"));
    Proxy proxy(origin, "origin: {max_concurrent: 1, queue_timeout: 100ms}");
    proxy.get("/");
    origin.hold();
    Crowd busy(proxy, 1, "/other");
    origin.await_fetches(2);

    const Response response = proxy.get("/");

    CHECK(response.body == "old");
    CHECK(response.detail() == "origin_busy");
    origin.release();
}

TEST_CASE("one client's bad request does not cost the others their stale page", "[stale]") {
    const int refusal = GENERATE(400, 431);
    Origin origin(in_turn({long_expired("stale-if-error=1000"), {.status = refusal}}));
    Proxy proxy(origin);
    proxy.get("/");
    REQUIRE(proxy.get("/").status == refusal);

    origin.stop();

    CHECK(proxy.get("/").body == "old");
}

TEST_CASE("a page that the origin has withdrawn does not come back when the origin dies", "[stale]") {
    const Response withdrawal = GENERATE(Response{.status = 404}, marked("private", "login"));
    Origin origin(in_turn({long_expired("stale-if-error=1000"), withdrawal}));
    Proxy proxy(origin);
    proxy.get("/");
    REQUIRE(proxy.get("/").body == withdrawal.body);

    origin.stop();

    CHECK(proxy.get("/").status == 502);
}
