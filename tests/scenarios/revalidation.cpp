#include "kit/caching.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const std::string monday = "Mon, 01 Jan 2024 00:00:00 GMT";
const std::string tuesday = "Tue, 02 Jan 2024 00:00:00 GMT";
const std::string wednesday = "Wed, 03 Jan 2024 00:00:00 GMT";

const std::string revalidated = "fwd=stale; fwd-status=304; stored";

Response not_modified(const std::string& cache_control = "public, max-age=1000") {
    return Response{.status = 304}.with("Cache-Control", cache_control);
}

}  // namespace

TEST_CASE("a client that sent no condition gets the body when the proxy's own gets 304", "[revalidation]") {
    Origin origin(in_turn({long_expired().with("Last-Modified", monday), not_modified()}));
    Proxy proxy(origin);
    proxy.get("/");

    const Response response = proxy.get("/");

    CHECK(origin.last_request().header("If-None-Match") == "\"v1\"");
    CHECK(origin.last_request().header("If-Modified-Since") == monday);
    CHECK(response.status == 200);
    CHECK(response.body == "old");
    CHECK(response.verdict() == revalidated);
    CHECK(proxy.get("/").verdict() == memory_hit);
}

TEST_CASE("a 304 replaces the fields that it has, except those of the stored bytes", "[revalidation]") {
    Origin origin(in_turn({
        long_expired().with("X-Kept", "old").with("X-Changed", "a").with("X-Changed", "b"),
        not_modified()
            .with("X-Changed", "c")
            .with("X-Added", "new")
            .with("Content-Length", "0")
            .with("Content-Encoding", "gzip"),
    }));
    Proxy proxy(origin);
    proxy.get("/");

    for (const Response& response : get_each(proxy, {"/", "/"})) {
        CHECK(response.body == "old");
        CHECK(response.header("X-Kept") == "old");
        CHECK(response.header("X-Changed") == "c");
        CHECK(response.header("X-Added") == "new");
        CHECK(response.header("Cache-Control") == "public, max-age=1000");
        CHECK_FALSE(response.has("Content-Encoding"));
    }
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a crowd on an expired entry costs the fleet one conditional request", "[revalidation][fleet]") {
    const std::string memory = GENERATE("", "\nmemory: {size: 0}");
    Origin origin(in_turn({marked("max-age=2").with("ETag", "\"v1\""), not_modified()}));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, without_early_refresh + memory);
    fill(fleet[0], redis, "/");
    await_expiry(fleet[0], "/");
    origin.hold();
    Crowd crowd;
    for (Proxy& proxy : fleet) crowd.add(proxy, 10, "/");
    fleet.await_metric("levee_waiters", 20);

    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"hello", 20}});
    CHECK(origin.fetches() == 2);
    CHECK(origin.last_request().header("If-None-Match") == "\"v1\"");
}

TEST_CASE("a 304 that names another version is followed by a plain fetch", "[revalidation]") {
    const auto [name, kept, named] = GENERATE(table<std::string, std::string, std::string>({
        {"ETag", "\"v1\"", "\"v2\""},
        {"ETag", "W/\"v1\"", "W/\"v2\""},
        {"ETag", "W/\"v1\"", "\"v1\""},
        {"Last-Modified", tuesday, monday},
    }));
    CAPTURE(kept, named);
    Origin origin(in_turn(
        {marked("no-cache", "old").with(name, kept), not_modified().with(name, named), cacheable("new")}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/").body == "new");
    CHECK(origin.fetches() == 3);
    CHECK_FALSE(origin.last_request().has("If-None-Match"));
    CHECK_FALSE(origin.last_request().has("If-Modified-Since"));
}

TEST_CASE("a response that must be revalidated is, every time", "[revalidation]") {
    const std::string directives = GENERATE("no-cache", "public, max-age=0", "no-cache, max-age=1000");
    Origin origin(in_turn({marked(directives).with("ETag", "W/\"v1\""), not_modified(directives)}));
    Proxy proxy(origin);
    proxy.get("/");

    const Responses responses = get_each(proxy, {"/", "/", "/"});

    CHECK(responses.bodies() == Tally{{"hello", 3}});
    CHECK(responses.verdicts() == Tally{{revalidated, 3}});
    CHECK(origin.fetches() == 4);
    CHECK(origin.last_request().header("If-None-Match") == "W/\"v1\"");
}

TEST_CASE("each variant is revalidated with its own validator", "[revalidation]") {
    Origin origin([](Exchange& exchange) {
        const std::string theme = exchange.request.header("X-Theme");
        const std::string etag = '"' + theme + '"';
        if (exchange.request.header("If-None-Match") == etag) return void(exchange.respond(not_modified()));
        exchange.respond(marked("max-age=0", theme).with("ETag", etag).with("Vary", "X-Theme"));
    });
    Proxy proxy(origin);
    const auto themes = numbered("theme", 2);
    for (const std::string& theme : themes) proxy.get("/", {{"X-Theme", theme}});

    for (const std::string& theme : themes) {
        const Response response = proxy.get("/", {{"X-Theme", theme}});
        CHECK(response.body == theme);
        CHECK(response.verdict() == revalidated);
    }
}

TEST_CASE("what a 304 says to one user reaches no other", "[revalidation][leaks]") {
    const Response personal = GENERATE(not_modified().with("Set-Cookie", "id=1"), not_modified("private"),
                                       not_modified("max-age=1000"));
    Origin origin(in_turn({long_expired("public"), personal.with("X-Name", "alice"), not_modified()}));
    Proxy proxy(origin);
    proxy.get("/");

    const Response alice = proxy.get("/", {{"Cookie", "user=alice"}});
    const Response stranger = proxy.get("/");

    CHECK(alice.body == "old");
    CHECK(alice.header("X-Name") == "alice");
    CHECK(alice.header("Set-Cookie") == personal.header("Set-Cookie"));
    CHECK(stranger.body == "old");
    CHECK_FALSE(stranger.has("X-Name"));
    CHECK_FALSE(stranger.has("Set-Cookie"));
}

TEST_CASE("a client's conditions are answered from the cache", "[revalidation]") {
    Origin origin(cacheable().with("ETag", "\"v1\"").with("Last-Modified", tuesday));
    Proxy proxy(origin);
    Client client(proxy);
    client.get("/");

    CHECK(client.get("/", {{"If-None-Match", "\"v0\", W/\"v1\""}}).status == 304);
    CHECK(client.get("/", {{"If-None-Match", "*"}}).status == 304);
    CHECK(client.get("/", {{"If-None-Match", "\"v0\""}}).body == "hello");
    CHECK(client.get("/", {{"If-Modified-Since", tuesday}}).status == 304);
    CHECK(client.get("/", {{"If-Modified-Since", wednesday}}).status == 304);
    CHECK(client.get("/", {{"If-Modified-Since", monday}}).body == "hello");
    CHECK(client.get("/", {{"If-Modified-Since", "soon"}}).body == "hello");
    CHECK(client.get("/", {{"If-None-Match", "\"v0\""}, {"If-Modified-Since", wednesday}}).body == "hello");

    const Response response = client.ask({"HEAD", "/", {{"If-None-Match", "\"v1\""}}});
    CHECK(response.status == 304);
    CHECK(response.header("ETag") == "\"v1\"");
    CHECK(response.header("Cache-Control") == "public, max-age=1000");
    CHECK(origin.fetches() == 1);
}

TEST_CASE("one client's condition on a cold URL does not deprive the others of the body", "[revalidation]") {
    Origin origin(cacheable().with("ETag", "\"v1\""));
    Proxy proxy(origin);
    origin.hold();
    Crowd crowd(proxy, 1, "/", {{"If-None-Match", "\"v1\""}});
    origin.await_fetches(1);
    crowd.add(proxy, 3, "/");
    proxy.await_waiters(4);

    origin.release();

    const Responses responses = crowd.collect();
    CHECK(responses.front().status == 304);
    CHECK(responses.bodies() == Tally{{"", 1}, {"hello", 3}});
    CHECK_FALSE(origin.last_request().has("If-None-Match"));
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a client's condition on an expired entry is judged by what the origin has now", "[revalidation]") {
    Origin origin(in_turn({long_expired(), cacheable("new").with("ETag", "\"v2\"")}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/", {{"If-None-Match", "\"v1\""}}).body == "new");
    CHECK(proxy.get("/", {{"If-None-Match", "\"v2\""}}).status == 304);
    CHECK(origin.fetches() == 2);
}

TEST_CASE("If-Match is for the origin to judge, and its 412 is not stored", "[revalidation]") {
    Origin origin(in_turn({cacheable(), {.status = 412, .fields = cacheable().fields}}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/", {{"If-Match", "\"v0\""}}).status == 412);
    CHECK(origin.last_request().header("If-Match") == "\"v0\"");
    CHECK(proxy.get("/").body == "hello");
}

TEST_CASE("a HEAD revalidates an expired entry for the GETs after it", "[revalidation]") {
    Origin origin(in_turn({long_expired(), not_modified()}));
    Proxy proxy(origin);
    Client client(proxy);
    client.get("/");

    const Response head = client.ask({"HEAD"});

    CHECK(head.verdict() == revalidated);
    CHECK(head.header("Content-Length") == "3");
    CHECK(client.get("/").body == "old");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a HEAD that is passed on never becomes an entry without a body", "[revalidation]") {
    Origin origin(in_turn({marked("no-store"), cacheable()}));
    Proxy proxy(origin);
    Client client(proxy);

    CHECK(client.ask({"HEAD"}).header("Content-Length") == "5");
    CHECK(client.ask({"HEAD"}).header("Content-Length") == "5");
    CHECK(client.get("/").body == "hello");
    CHECK(client.get("/").verdict() == memory_hit);
}

TEST_CASE("a client's no-cache reaches the origin only where the route says so", "[revalidation]") {
    const Field demand = GENERATE(Field{"Cache-Control", "no-cache"}, Field{"Cache-Control", "max-age=0"},
                                  Field{"Cache-Control", "min-fresh=5000"}, Field{"Pragma", "no-cache"});
    Origin origin([](Exchange& exchange) { exchange.respond(cacheable(std::to_string(exchange.number))); });
    Proxy proxy(origin, "routes: [{path: /obedient, client_cache_control: true}]");
    get_each(proxy, {"/", "/obedient"});

    CHECK(proxy.get("/", {demand}).verdict() == memory_hit);
    CHECK(proxy.get("/obedient", {demand}).verdict() == "fwd=request; stored");
    CHECK(proxy.get("/obedient").body == "3");
}

TEST_CASE("a client can ask that nothing be fetched, or that nothing be stored", "[revalidation]") {
    Origin origin(cacheable());
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    const Fields only_if_cached{{"Cache-Control", "only-if-cached"}};

    CHECK(proxy.get("/", {{"Cache-Control", "no-store"}}).body == "hello");
    CHECK(proxy.get("/", only_if_cached).status == 504);
    CHECK(fill(proxy, redis, "/").verdict() == stored);
    CHECK(proxy.get("/", only_if_cached).body == "hello");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a lifetime that is meant for the proxy outranks Cache-Control", "[revalidation]") {
    const std::string name = GENERATE("CDN-Cache-Control", "Surrogate-Control");
    const std::map<std::string, Response> pages{
        {"/longer", marked("public, no-cache").with(name, "max-age=1000")},
        {"/shorter", cacheable().with(name, "max-age=0")},
        {"/forbidden", cacheable().with(name, "no-store")},
        {"/private", marked("private").with(name, "max-age=1000")},
    };
    Origin origin([&](Exchange& exchange) { exchange.respond(pages.at(exchange.request.target)); });
    Proxy proxy(origin);

    for (const auto& [target, page] : pages) {
        CAPTURE(name, target);
        for (const Response& response : get_each(proxy, {target, target})) {
            CHECK(response.header("Cache-Control") == page.header("Cache-Control"));
            CHECK_FALSE(response.has("Surrogate-Control"));
        }
        CHECK(is_cached(proxy, target) == (target == "/longer"));
    }
}

TEST_CASE("Surrogate-Control still holds after a 304 that does not repeat it", "[revalidation]") {
    Origin origin(
        in_turn({long_expired("no-cache").with("Surrogate-Control", "max-age=150"), {.status = 304}}));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/").verdict() == revalidated);
    CHECK(proxy.get("/").verdict() == memory_hit);
}
