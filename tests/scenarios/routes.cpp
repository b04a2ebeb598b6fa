#include <algorithm>

#include "kit/caching.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

/// Answers with a cacheable response whose body is this field of the request.
Origin::Handler echo_field(const std::string& name) {
    return [name](Exchange& exchange) { exchange.respond(cacheable(exchange.request.header(name))); };
}

}  // namespace

TEST_CASE("the first route that matches by host, path, extension or parameter wins", "[routes]") {
    Origin origin(cacheable());
    Proxy proxy(origin, R"(
routes:
  - {host: "*.static.test", path: /img/*, response_headers: {set: {X-Route: host}}}
  - {path: "/users/{id}", response_headers: {set: {X-Route: parameter}}}
  - {extension: [css, js], response_headers: {set: {X-Route: extension}}}
  - {path: [/about, /users/*], response_headers: {set: {X-Route: path}}}
)");
    const auto route_of = [&](const std::string& target, const std::string& host = site) {
        return proxy.get(target, {{"Host", host}}).header("X-Route");
    };

    CHECK(route_of("/img/a.css", "EU.static.test:8080") == "host");
    CHECK(route_of("/img/a.css") == "extension");
    CHECK(route_of("/users/7.css") == "parameter");
    CHECK(route_of("/users/7/posts") == "path");
    CHECK(route_of("/%61bout?file=a.css") == "path");
    CHECK(route_of("/about/team").empty());
    CHECK(route_of("/a.css.map", "eu.static.test").empty());
}

TEST_CASE("a route can have an origin of its own", "[routes]") {
    Origin origin(cacheable("site"));
    Origin api(cacheable("api"));
    Proxy proxy(origin, "routes: [{path: /api/*, origin: '" + api.url() + "'}]");

    CHECK(proxy.get("/").body == "site");
    CHECK(proxy.get("/api/posts").body == "api");
    CHECK(proxy.ask({"POST", "/api/posts"}).body == "api");
    CHECK(api.last_request().header("Host") == site);
}

TEST_CASE("default_ttl covers the statuses that it names, and yields to the response", "[routes]") {
    Origin origin([](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        Response response = marked(exchange.request.header("X-Mark"));
        response.status = std::stoi(target.substr(target.rfind('/') + 1));
        exchange.respond(response);
    });
    Proxy proxy(origin, "{cache: {default_ttl: 1h}, routes: [{path: /map/*, default_ttl: {404: 5m}}]}");
    get_each(proxy, {"/200", "/301", "/302", "/404", "/500", "/map/200", "/map/404"});
    proxy.get("/short/200", {{"X-Mark", "max-age=200"}});
    proxy.get("/never/200", {{"X-Mark", "no-cache"}});

    CHECK(proxy.get("/200").ttl() > 3000);
    CHECK(proxy.get("/301").ttl() > 3000);
    CHECK(proxy.get("/map/404").ttl() <= 300);
    CHECK(proxy.get("/short/200").ttl() <= 200);
    for (const std::string target : {"/302", "/404", "/500", "/map/200", "/never/200"}) {
        CAPTURE(target);
        CHECK_FALSE(is_cached(proxy, target));
    }
}

TEST_CASE("no spelling of a path gets past a bypass route", "[routes][leaks]") {
    Origin origin(echo_target);
    Proxy proxy(origin,
                "routes: [{path: /open/*, default_ttl: 1h}, {path: [/account/*, /me], bypass: true}]");

    for (const std::string target :
         {"/account/", "//account/x", "/account//x", "/ACCOUNT/x", "/%61ccount/x", "/%2561ccount/x",
          "/account%2Fx", "/account%5Cx", "/account;v=1/x", "/./account/x", "/open/../account/x",
          "/open/%2e%2E/account/x", "/open/..%2Faccount/x", "/open/..;/account/x", "/me/", "/me?x=.css",
          "/me%00.css"}) {
        CAPTURE(target);
        const Response response = proxy.get(target);
        CHECK(response.verdict().starts_with("fwd=bypass"));
        CHECK(response.body == target);
    }
    CHECK(proxy.get("http://site.test/account/x").detail() == "route");
    CHECK(proxy.metric("levee_memory_entries") == 0);
}

TEST_CASE("no spelling of a path reaches another URL's entry", "[routes][leaks]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    const std::vector<std::string> targets{"/a%2Fb", "/a//b", "//a/b",    "/a/./b", "/c/../a/b",
                                           "/a/b;c", "/a/b/", "/a/b%3Fc", "/a/b?c", "/a/b"};

    for (int round = 0; round < 2; ++round) {
        for (const std::string& target : targets) CHECK(proxy.get(target).body == target);
    }
}

TEST_CASE("ignored parameters leave the key and the shared fetch, but not a passed request", "[routes]") {
    Origin origin(echo_target);
    Proxy proxy(origin,
                "{cache: {ignore_query: [utm_*, fbclid]}, routes: [{extension: css, ignore_query: all}]}");

    const Responses pages = get_each(proxy, {"/?utm_source=a&page=2", "/?page=2&fbclid=b", "/?page=2"});
    const Responses styles = get_each(proxy, {"/a.css?v=1", "/a.css"});

    CHECK(pages.bodies() == Tally{{"/?page=2", 3}});
    CHECK(styles.bodies() == Tally{{"/a.css", 2}});
    CHECK(origin.fetches() == 2);
    CHECK(proxy.ask({"POST", "/form?fbclid=c"}).body == "/form?fbclid=c");
}

TEST_CASE("a redirect gives each client its own ignored parameters back", "[routes]") {
    Origin origin(
        Response{301, marked(GENERATE("max-age=1000", "no-store")).fields}.with("Location", "/new?a=1#top"));
    Proxy proxy(origin, "cache: {ignore_query: utm_*}");

    CHECK(proxy.get("/old?utm_id=first").header("Location") == "/new?a=1&utm_id=first#top");
    CHECK_FALSE(contains(proxy.get("/old?utm_id=second").header("Location"), "first"));
    CHECK(proxy.get("/old").header("Location") == "/new?a=1#top");
}

TEST_CASE("sort_query ignores the order of names but not of one name's values", "[routes]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "routes: [{path: /sorted, sort_query: true}]");
    get_each(proxy, {"/sorted?b=1&a=1&a=2", "/?b=1&a=1"});

    CHECK(is_cached(proxy, "/sorted?a=1&b=1&a=2"));
    CHECK_FALSE(is_cached(proxy, "/sorted?b=1&a=2&a=1"));
    CHECK_FALSE(is_cached(proxy, "/?a=1&b=1"));
}

TEST_CASE("cookies and headers that a route calls harmless are no credentials there", "[routes]") {
    Origin origin(marked("max-age=1000"));
    Proxy proxy(origin, R"(
routes:
  - {extension: css, ignore_cookies: all}
  - {path: /news, ignore_cookies: [seen_*], harmless_headers: [X-User-Region]}
)");

    CHECK(proxy.get("/a.css", {{"Cookie", "session=1"}}).verdict() == stored);
    CHECK_FALSE(origin.last_request().has("Cookie"));
    CHECK(proxy.get("/a.css", {{"Authorization", "Bearer 1"}}).detail() == "authorization");
    CHECK(proxy.get("/news", {{"Cookie", "seen_banner=1; _ga=2"}, {"X-User-Region", "eu"}}).verdict() ==
          stored);
    CHECK(proxy.get("/news", {{"Cookie", "seen_banner=1; session=1"}}).detail() == "cookie");
    CHECK(proxy.get("/", {{"X-User-Region", "eu"}}).detail() == "credential_header");
}

TEST_CASE("each value of a key header or key cookie has an entry of its own", "[routes]") {
    const auto [name, rule] = GENERATE(table<std::string, std::string>(
        {{"X-Tenant", "key_headers: X-Tenant"}, {"Cookie", "key_cookies: id"}}));
    Origin origin(echo_field(name));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, "cache: {" + rule + "}");
    origin.hold();
    Crowd crowd;
    for (const std::string& value : numbered("id=", 2)) crowd.add(fleet[0], 3, "/", {{name, value}});
    fleet[0].await_waiters(6);
    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"id=0", 3}, {"id=1", 3}});
    for (Proxy& proxy : fleet) {
        for (const std::string& value : numbered("id=", 2))
            CHECK(proxy.get("/", {{name, value}}).body == value);
        CHECK(proxy.get("/").body.empty());
    }
    CHECK(origin.fetches() == 3);
}

TEST_CASE("a route sets and removes headers on fills, hits and passed requests", "[routes]") {
    Origin origin(cacheable().with("X-Powered-By", "PHP").with("X-Frame-Options", "ALLOW"));
    Proxy proxy(origin, R"(
cache:
  request_headers: {set: {X-Edge: levee}, remove: [X-Debug]}
  response_headers: {set: {X-Frame-Options: DENY}, remove: [X-Powered-By]}
)");

    for (const std::string method : {"GET", "GET", "POST"}) {
        const Response response = proxy.ask({method, "/", {{"x-edge", "forged"}, {"x-debug", "1"}}});
        CHECK(origin.last_request().header("X-Edge") == "levee");
        CHECK_FALSE(origin.last_request().has("X-Debug"));
        CHECK(response.header("X-Frame-Options") == "DENY");
        CHECK_FALSE(response.has("X-Powered-By"));
    }
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a route that hides a response's marks does not make it shareable", "[routes][leaks]") {
    Origin origin(marked("private"));
    Proxy proxy(origin, "cache: {default_ttl: 1h, response_headers: {set: {Cache-Control: max-age=60}}}");

    CHECK(proxy.get("/").header("Cache-Control") == "max-age=60");
    CHECK_FALSE(is_cached(proxy, "/"));
}

TEST_CASE("headers that a backend trusts do not pass from an untrusted client", "[routes][leaks]") {
    Origin origin(cacheable());
    Proxy proxy(origin, GENERATE("", "trusted_proxies: [10.0.0.0/8]"));
    Fields forged{{"X-Forwarded-Proto", "https"}};
    for (const char* name : {"X-Forwarded-Host", "X_Forwarded_Host", "X-Forwarded-For", "X-Forwarded-Prefix",
                             "Forwarded", "X-Real-IP", "X-Original-URL"}) {
        forged.push_back({name, "forged"});
    }

    for (const std::string method : {"POST", "GET"}) {
        proxy.ask({method, "/", forged});
        const Request request = origin.last_request();
        CHECK_FALSE(contains(serialize({"", request.fields}), "forged"));
        CHECK(request.header("X-Forwarded-Proto") == "http");
    }
    CHECK(is_cached(proxy, "/"));
}

TEST_CASE("what a trusted proxy says reaches the origin, and its scheme and host part the entries",
          "[routes]") {
    const auto [name, value] = GENERATE(table<std::string, std::string>(
        {{"X-Forwarded-Proto", "https"}, {"X-Forwarded-Host", "front.test"}}));
    Origin origin(echo_field(name));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, "trusted_proxies: [127.0.0.0/8]");

    CHECK(fleet[0].get("/", {{name, value}, {"X-Forwarded-For", "192.0.2.1"}}).body == value);
    CHECK(origin.last_request().header("X-Forwarded-For") == "192.0.2.1, 127.0.0.1");

    for (Proxy& proxy : fleet) {
        CHECK(proxy.get("/").body != value);
        CHECK(proxy.get("/", {{name, value}, {"X-Forwarded-For", "192.0.2.2"}}).body == value);
    }
    CHECK(origin.fetches() == 2);
}

TEST_CASE("spellings of one value share a variant", "[routes][vary]") {
    Origin origin(cacheable().with("Vary", "accept-language").with("Vary", "Accept, Cookie"));
    Proxy proxy(origin);
    const Field language{"Accept-Language", "en-US, de;q=0.5"};
    proxy.get("/", {language, {"Accept", "a/b, c/d"}});

    CHECK(is_cached(proxy, "/", {{"Accept", "a/b,c/d"}, {"accept-language", "en-us,DE;q=0.5"}}));
    CHECK(is_cached(proxy, "/", {language, {"Accept", "a/b"}, {"Accept", "c/d"}, {"Cookie", "_ga=1"}}));
    CHECK_FALSE(is_cached(proxy, "/", {language, {"Accept", "a/b"}}));
    CHECK_FALSE(is_cached(proxy, "/", {{"Accept", "a/b, c/d"}}));
}

TEST_CASE("a URL keeps no more variants than its cap, and the latest among them", "[routes][vary]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(cacheable(exchange.request.header("X-Theme")).with("Vary", "X-Theme"));
    });
    Redis redis;
    Proxy proxy =
        proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis, "cache: {max_variants: 3}");
    const auto themes = numbered("theme", 10);
    const auto is_kept = [&](const std::string& theme) {
        return is_cached(proxy, "/", {{"X-Theme", theme}});
    };

    for (const std::string& theme : themes)
        CHECK(fill(proxy, redis, "/", {{"X-Theme", theme}}).body == theme);

    CHECK(std::ranges::count_if(themes, is_kept) == 3);
    CHECK(is_kept(themes.back()));
}

TEST_CASE("a changed rule makes a miss of its own route's entries only, and the miss replaces them",
          "[routes]") {
    const std::string rule = GENERATE("ignore_cookies: all", "request_headers: {set: {X-Edge: a}}",
                                      "response_headers: {remove: [X-Debug]}");
    Origin origin(cacheable().with("ETag", "\"v1\""));
    Redis redis;
    Proxy before(origin, {redis.node()});
    fill(before, redis, "/changed");
    fill(before, redis, "/same");

    Proxy after(origin, {redis.node()}, "{memory: {size: 0}, routes: [{path: /changed, " + rule + "}]}");

    CHECK(after.get("/same").verdict() == redis_hit);
    CHECK(after.get("/changed").verdict() == stored);
    CHECK_FALSE(origin.last_request().has("If-None-Match"));
    CHECK(eventually([&] { return is_cached(after, "/changed"); }));
}
