#include "kit/scenario.hpp"

using namespace kit;

namespace {

/// Twenty users ask for a page at once, and then again one by one. Each must see only their own name.
void check_each_sees_their_own(Origin& origin, const Proxy& proxy, const std::string& target,
                               const std::string& header) {
    const auto users = numbered("user=", 20);
    const std::size_t earlier = origin.fetches();
    origin.hold();
    Crowd crowd;
    for (const std::string& user : users) crowd.add(proxy, 1, target, {{header, user}});
    // Whether they wait on a flight or at the origin is the proxy's choice.
    REQUIRE(eventually([&] { return proxy.metric("levee_waiters") + origin.fetches() - earlier >= 20; }));
    origin.release();

    const Responses responses = crowd.collect();
    for (std::size_t i = 0; i < users.size(); ++i) {
        CHECK(responses[i].body == users[i]);
        CHECK(proxy.get(target, {{header, users[i]}}).body == users[i]);
    }
    CHECK(proxy.get(target).body.empty());
}

}  // namespace

TEST_CASE("a personal page reaches only its own user however it is marked", "[leaks]") {
    const std::string header = GENERATE("Cookie", "Authorization", "X-Api-Key");
    const std::string settings = GENERATE("", "cache: {default_ttl: 10m}");
    const std::map<std::string, Response> pages{
        {"/private", marked("private")},
        {"/no-cache", marked("no-cache")},
        {"/max-age-0", marked("public, max-age=0").with("ETag", "\"same\"")},
        {"/not-public", marked("max-age=1000")},
        {"/varies", cacheable().with("Vary", header)},
        {"/unmarked", marked("")},
    };
    Origin origin([&](Exchange& exchange) {
        Response page = pages.at(exchange.request.target);
        page.body = exchange.request.header(header);
        exchange.respond(page);
    });
    Redis redis;
    Proxy proxy(origin, {redis.node()}, settings);

    for (const auto& page : pages) {
        CAPTURE(header, settings, page.first);
        check_each_sees_their_own(origin, proxy, page.first, header);
    }
}

TEST_CASE("no two clients are given the same cookie", "[leaks]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(cacheable().with("Set-Cookie", "id=" + std::to_string(exchange.number)));
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()});
    origin.hold();
    Crowd crowd;
    for (Proxy& proxy : fleet) crowd.add(proxy, 10, "/");
    fleet.await_metric("levee_waiters", 20);

    origin.release();

    Tally cookies;
    for (const Response& response : crowd.collect()) ++cookies[response.header("Set-Cookie")];
    CHECK(cookies.size() == 20);
    CHECK_FALSE(cookies.contains(""));
}

TEST_CASE("a request with credentials does not take a page that is not public", "[leaks]") {
    Origin origin(marked("max-age=1000"));
    Proxy proxy(origin);
    REQUIRE(proxy.get("/").verdict() == stored);

    CHECK(proxy.get("/", {{"Cookie", "id=1"}}).verdict() == "fwd=bypass; detail=cookie");
    CHECK(proxy.get("/", {{"Authorization", "Bearer 1"}}).verdict() == "fwd=bypass; detail=authorization");
    CHECK(proxy.get("/", {{"X-Session", "1"}}).verdict() == "fwd=bypass; detail=credential_header");
    CHECK(proxy.get("/", {{"User-Agent", "curl"}}).verdict() == memory_hit);
    CHECK(origin.fetches() == 4);
}

TEST_CASE("a request with credentials does not take such a page from a flight either", "[leaks]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(marked("max-age=1000", exchange.request.has("Cookie") ? "member" : "guest"));
    });
    Proxy proxy(origin);
    origin.hold();
    Crowd crowd(proxy, 1, "/");
    origin.await_fetches(1);
    crowd.add(proxy, 1, "/", {{"Cookie", "id=1"}});
    REQUIRE(eventually([&] { return proxy.metric("levee_waiters") == 2 || origin.fetches() == 2; }));

    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"guest", 1}, {"member", 1}});
}

TEST_CASE("a page that is marked for sharing is shared in spite of credentials", "[leaks]") {
    Origin origin(marked(GENERATE("public, max-age=1000", "s-maxage=1000")));
    Proxy proxy(origin);

    CHECK(proxy.get("/", {{"Cookie", "id=1"}}).verdict() == stored);
    CHECK(proxy.get("/", {{"Authorization", "Bearer 2"}}).verdict() == memory_hit);
    CHECK(proxy.get("/").verdict() == memory_hit);
}

TEST_CASE("analytics cookies are left out of a shared fetch but not of a passed request", "[leaks]") {
    Origin origin(marked("max-age=1000"));
    Proxy proxy(origin);

    CHECK(proxy.get("/", {{"Cookie", "_ga=1"}}).verdict() == stored);
    CHECK_FALSE(origin.last_request().has("Cookie"));
    CHECK(proxy.get("/", {{"Cookie", "_ga=2"}}).verdict() == memory_hit);

    proxy.ask({"POST", "/form", {{"Cookie", "_ga=3"}}});
    CHECK(origin.last_request().header("Cookie") == "_ga=3");
}

TEST_CASE("what a reverted rule stored is a miss", "[leaks]") {
    Origin origin(marked(""));
    Redis redis;
    Proxy careless(origin, {redis.node()}, "cache: {default_ttl: 10m}");
    REQUIRE(careless.get("/").verdict() == stored);
    redis.await_entries(1);

    Proxy reverted(origin, {redis.node()});

    CHECK(reverted.get("/").detail() == "no_freshness");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("late replies from Redis never answer another request", "[leaks]") {
    Origin origin(echo_target);
    Redis redis;
    Link link(redis);
    Proxy proxy(origin, {link.node()}, "memory: {size: 0}");
    get_each(proxy, {"/a", "/b"});
    redis.await_entries(2);

    link.silence();
    {
        const Crowd impatient(proxy, 10, "/a");
        proxy.await_waiters(10);
    }
    Crowd crowd(proxy, 10, "/b");
    link.heal();

    CHECK(crowd.collect().bodies() == Tally{{"/b", 10}});
}

TEST_CASE("what a passed request got for its own spelling of the host is not stored for others", "[leaks]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(exchange.number == 1 ? marked("no-store")
                                              : cacheable(exchange.request.header("Host")));
    });
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/", {{"Host", "SITE.test"}}).body == "SITE.test");
    CHECK(proxy.get("/").body == site);
}

TEST_CASE("a connection that one user has logged in carries nobody else's request", "[leaks]") {
    const std::string ticket = GENERATE("NTLM TlRMTVNTUAAD", "negotiate YIIC");
    const std::string method = GENERATE("GET", "POST");
    Origin origin([](Exchange& exchange) {
        // Each connection has a thread of its own.
        thread_local bool logged_in = false;
        logged_in = logged_in || exchange.request.has("Authorization");
        exchange.respond(marked("no-store", logged_in ? "alice" : "guest"));
    });
    Proxy proxy(origin, "workers: 1");

    CHECK(proxy.ask({method, "/a", {{"Authorization", ticket}}}).body == "alice");
    CHECK(proxy.get("/b").body == "guest");
}

TEST_CASE("nor does one on which the origin may have left a body unread", "[leaks]") {
    Origin origin(marked("no-store"));
    Proxy proxy(origin, "workers: 1");

    proxy.ask({.method = GENERATE("GET", "HEAD", "OPTIONS"), .body = "GET /other HTTP/1.1\r\nRest: "});
    CHECK(origin.last_request().header("Connection") == "close");
    proxy.get("/");

    CHECK(origin.connections() == 2);
}

TEST_CASE("a refusal of one passed request is not stored for others", "[leaks]") {
    Origin origin([](Exchange& exchange) {
        Response response = exchange.number == 1 ? marked("no-store") : cacheable();
        if (exchange.request.header("Accept-Encoding") == "*;q=0") response.status = 406;
        exchange.respond(response);
    });
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/", {{"Accept-Encoding", "*;q=0"}}).status == 406);
    CHECK(proxy.get("/").status == 200);
}
