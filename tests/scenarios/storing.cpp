#include <algorithm>

#include "kit/caching.hpp"
#include "kit/scenario.hpp"

using namespace kit;

TEST_CASE("a miss is stored and the next request hits", "[storing]") {
    Origin origin(cacheable("hello").with("X-Custom", "kept"));
    Proxy proxy(origin);

    CHECK(proxy.get("/").verdict() == stored);
    const Response hit = proxy.get("/");

    CHECK(hit.verdict() == memory_hit);
    CHECK(hit.body == "hello");
    CHECK(hit.header("X-Custom") == "kept");
    CHECK(hit.header("Via") == "1.1 levee");
    CHECK(origin.fetches() == 1);
}

TEST_CASE("the key is the host in any case, the path and the query", "[storing]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    proxy.get("/a?x=1", {{"Host", "one.test"}});

    CHECK(proxy.get("/a?x=1", {{"Host", "ONE.test:80"}}).verdict() == memory_hit);
    CHECK(proxy.get("/a?x=1", {{"Host", "two.test"}}).verdict() == stored);
    CHECK(proxy.get("/A?x=1", {{"Host", "one.test"}}).verdict() == stored);
    CHECK(proxy.get("/a?x=2", {{"Host", "one.test"}}).verdict() == stored);
}

TEST_CASE("a HEAD miss fills the cache with a GET", "[storing]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin);
    Client client(proxy);

    CHECK(client.ask({"HEAD"}).header("Content-Length") == "5");
    CHECK(client.get("/").body == "hello");
    CHECK(client.ask({"HEAD"}).verdict() == memory_hit);
    CHECK(client.get("/").body == "hello");
    CHECK(origin.fetches() == 1);
    CHECK(origin.last_request().method == "GET");
}

TEST_CASE("a response that is not stored says why", "[storing]") {
    const std::map<std::string, Response> answers{
        {"no_store", marked("no-store")},
        {"marked_private", marked("private, max-age=1000")},
        {"has_set_cookie", cacheable().with("Set-Cookie", "id=1")},
        {"varies_on_anything", cacheable().with("Vary", "*")},
        {"event_stream", cacheable().with("Content-Type", "text/event-stream")},
        {"no_freshness", marked("")},
        {"too_large", cacheable(noise(2000))},
    };
    Origin origin(
        [&](Exchange& exchange) { exchange.respond(answers.at(exchange.request.target.substr(1))); });
    Proxy proxy(origin, "cache: {max_object_size: 1KiB}");

    for (const auto& [reason, answer] : answers) {
        const Responses responses = get_each(proxy, {"/" + reason, "/" + reason});
        CHECK(responses.verdicts() == Tally{{"fwd=uri-miss; detail=" + reason, 2}});
        CHECK(responses.bodies() == Tally{{answer.body, 2}});
    }
    CHECK(origin.fetches() == 2 * answers.size());
}

TEST_CASE("a route can bypass the cache or give a default lifetime", "[storing]") {
    Origin origin(marked(""));
    Proxy proxy(origin, "routes: [{path: /account/*, bypass: true}, {path: /*, default_ttl: 10m}]");

    CHECK(get_each(proxy, {"/account", "/account"}).verdicts() == Tally{{"fwd=bypass; detail=route", 2}});
    CHECK(get_each(proxy, {"/accounts", "/accounts"}).verdicts() == Tally{{stored, 1}, {memory_hit, 1}});
}

TEST_CASE("the age that a response arrives with counts against its life", "[storing]") {
    Origin origin(marked("max-age=1000").with("Age", "400"));
    Proxy proxy(origin, "cache: {ttl_jitter: 0%}");
    proxy.get("/");

    const Response hit = proxy.get("/");
    const int age = std::stoi(hit.header("Age"));

    CHECK((400 <= age && age < 440));
    CHECK(std::abs(age + hit.ttl() - 1000) <= 1);
}

TEST_CASE("an expired response is fetched again", "[storing]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(exchange.number == 1 ? marked("max-age=2", "old") : cacheable("new"));
    });
    Proxy proxy(origin, "cache: {early_refresh: false}");
    Response response = proxy.get("/");

    REQUIRE(eventually([&] {
        response = proxy.get("/");
        return response.verdict() != memory_hit;
    }));

    CHECK(response.verdict() == "fwd=stale; stored");
    CHECK(response.body == "new");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("entries that are filled together expire spread over the last tenth of their life", "[storing]") {
    Origin origin(marked("max-age=1000"));
    Proxy proxy(origin);
    const auto targets = numbered("/", 300);
    get_each(proxy, targets);

    std::vector<int> lives;
    for (const Response& hit : get_each(proxy, targets))
        lives.push_back(std::stoi(hit.header("Age")) + hit.ttl());
    std::ranges::sort(lives);

    CHECK(lives.front() >= 899);  // Age and ttl are each rounded.
    CHECK(lives.front() < 915);
    CHECK(std::abs(lives[lives.size() / 2] - 950) < 20);
    CHECK(lives.back() > 985);
    CHECK(lives.back() <= 1000);
}

TEST_CASE("each variant is stored beside the others in both tiers", "[storing]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(cacheable(exchange.request.header("X-Theme")).with("Vary", "X-Theme"));
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()});

    CHECK(fleet[0].get("/", {{"X-Theme", "dark"}}).verdict() == stored);
    CHECK(fleet[0].get("/", {{"X-Theme", "light"}}).verdict() == "fwd=vary-miss; stored");
    CHECK(fleet[0].get("/").verdict() == "fwd=vary-miss; stored");

    for (Proxy& proxy : fleet) {
        CHECK(proxy.get("/", {{"X-Theme", "dark"}}).body == "dark");
        CHECK(proxy.get("/", {{"X-Theme", "light"}}).body == "light");
        CHECK(proxy.get("/").body.empty());
    }
    CHECK(origin.fetches() == 3);
    CHECK(redis.entries().size() == 1);
}

TEST_CASE("credentials select a variant without being stored", "[storing][leaks]") {
    const auto [name, vary, settings] = GENERATE(table<std::string, std::string, std::string>({
        {"Cookie", "Cookie", ""},
        {"Authorization", "Authorization", ""},
        {"X-Api-Key", "X-Api-Key", ""},
        {"Cookie", "X-Other", "cache: {key_cookies: [s]}"},
        {"Authorization", "X-Other", "cache: {key_headers: [Authorization]}"},
    }));
    CAPTURE(name, settings);
    Origin origin(in_turn({marked("public, max-age=100", "first").with("Vary", vary),
                           marked("public, max-age=100", "second").with("Vary", vary)}));
    Redis redis;
    Proxy proxy(origin, {redis.node()}, settings);

    for (int round = 0; round < 2; ++round) {
        CHECK(proxy.get("/", {{name, "s=hunter2"}}).body == "first");
        CHECK(proxy.get("/", {{name, "s=hunter3"}}).body == "second");
    }

    CHECK(origin.fetches() == 2);
    redis.await_entries(1);
    for (const Reply& item : redis.command({"HGETALL", redis.entries().at(0)}).items)
        CHECK(!item.text.contains("hunter"));
}

TEST_CASE("bodies of every size are the same as a miss, a memory hit and a Redis hit", "[storing]") {
    const bool in_chunks = GENERATE(false, true);
    Origin origin([&](Exchange& exchange) {
        const Response response = cacheable(noise(std::stoul(exchange.request.target.substr(1))));
        exchange.respond(in_chunks ? response.with("Transfer-Encoding", "chunked") : response);
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()});

    for (const std::size_t size : {0U, 1U, 65'535U, 65'536U, 65'537U, 1'000'000U}) {
        CAPTURE(size, in_chunks);
        const std::string target = "/" + std::to_string(size);
        Responses responses = get_each(fleet[0], {target, target});
        REQUIRE(eventually([&] { return redis.leases().empty(); }));
        responses.push_back(fleet[1].get(target));

        CHECK(responses.verdicts() == Tally{{stored, 1}, {memory_hit, 1}, {redis_hit, 1}});
        CHECK(responses.bodies() == Tally{{noise(size), 3}});
    }
}

TEST_CASE("memory stays within its size, and a crawl does not push out what is in use", "[storing]") {
    Origin origin(cacheable(noise(10'000)));
    Proxy proxy(origin, "memory: {size: 4MiB}");
    const auto popular = numbered("/popular/", 20);
    for (int round = 0; round < 3; ++round) get_each(proxy, popular);

    get_each(proxy, numbered("/crawled/", 1000));

    CHECK(proxy.metric("levee_memory_bytes") <= std::size_t{4} << 20U);
    CHECK(get_each(proxy, popular).verdicts() == Tally{{memory_hit, 20}});
}

TEST_CASE("a full memory still admits a key that is asked for again", "[storing]") {
    Origin origin(cacheable(noise(10'000)));
    Proxy proxy(origin, "memory: {size: 4MiB}");
    get_each(proxy, numbered("/crawled/", 600));

    CHECK(get_each(proxy, {"/new", "/new", "/new"}).back().verdict() == memory_hit);
}
