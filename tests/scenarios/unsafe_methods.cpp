#include "kit/caching.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

/// Every GET is cacheable, and every other request gets this answer.
Origin::Handler answering_writes_with(const Response& answer) {
    return [answer](Exchange& exchange) {
        const Response page = cacheable(std::to_string(exchange.number)).with("Vary", "X-Theme");
        exchange.respond(exchange.request.method == "GET" ? page : answer);
    };
}

}  // namespace

TEST_CASE("an unsafe method that succeeds drops its URL and no other", "[unsafe]") {
    Origin origin(answering_writes_with({.status = 204}));
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    fill(proxy, redis, "/a?other");

    for (const std::string method : {"POST", "PUT", "PATCH", "DELETE", "MOVE"}) {
        CAPTURE(method);
        fill(proxy, redis, "/a");
        REQUIRE(is_cached(proxy, "/a"));
        proxy.ask({method, "/a", {{"Cookie", "id=1"}}});
        CHECK_FALSE(is_cached(proxy, "/a"));
    }
    CHECK(is_cached(proxy, "/a?other"));
}

TEST_CASE("a write that fails, or a safe method, drops nothing", "[unsafe]") {
    const auto [method, status] =
        GENERATE(table<std::string, int>({{"POST", 403}, {"PUT", 500}, {"OPTIONS", 200}}));
    Origin origin(answering_writes_with({.status = status}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.ask({method}).status == status);

    CHECK(is_cached(proxy, "/"));
}

TEST_CASE("a write drops every variant and scheme, under the key that its route gives it", "[unsafe]") {
    Origin origin(answering_writes_with({.status = 204}));
    Redis redis;
    Proxy proxy(origin, {redis.node()}, "{trusted_proxies: 127.0.0.1, cache: {ignore_query: utm_*}}");
    const std::vector<Fields> readers{{}, {{"X-Theme", "dark"}}, {{"X-Forwarded-Proto", "https"}}};
    for (const Fields& reader : readers) fill(proxy, redis, "/a", reader);

    proxy.ask({"POST", "/a?utm_source=mail"});

    for (const Fields& reader : readers) CHECK_FALSE(is_cached(proxy, "/a", reader));
}

TEST_CASE("a write drops the URL that its response names, on its own host only", "[unsafe]") {
    const std::string name = GENERATE("Location", "Content-Location");
    Origin origin([&](Exchange& exchange) {
        if (exchange.request.method == "GET") return echo_target(exchange);
        exchange.respond(Response{.status = 303}.with(name, exchange.request.body));
    });
    Proxy proxy(origin);

    for (const std::string location :
         {"/posts/7", "7", "../posts/7#top", "http://site.test/posts/7", "https://SITE.test/posts/7"}) {
        CAPTURE(name, location);
        proxy.get("/posts/7");
        proxy.ask({"POST", "/posts/new", {}, location});
        CHECK_FALSE(is_cached(proxy, "/posts/7"));
    }

    proxy.get("/posts/7");
    proxy.ask({"POST", "/", {{"Host", "other.test"}}, "http://site.test/posts/7"});
    CHECK(is_cached(proxy, "/posts/7"));
}

TEST_CASE("a fetch that began before a write serves nobody who comes after it", "[unsafe]") {
    Gate old_page;
    Origin origin([&](Exchange& exchange) {
        if (exchange.number == 1) exchange.wait(old_page);
        exchange.respond(cacheable(exchange.number == 1 ? "old" : "new"));
    });
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    Crowd early(proxy, 1, "/");
    origin.await_fetches(1);

    proxy.ask({"POST"});
    CHECK(proxy.get("/").body == "new");
    old_page.open();

    CHECK(early.collect().statuses() == Tally{{"200", 1}});
    CHECK(proxy.get("/").body == "new");
}

TEST_CASE("a page that a write has dropped does not stand in for a dead origin", "[unsafe][stale]") {
    Origin origin(long_expired("stale-if-error=1000"));
    Proxy proxy(origin);
    proxy.get("/");
    proxy.ask({"DELETE"});

    origin.stop();

    CHECK(proxy.get("/").status == 502);
}
