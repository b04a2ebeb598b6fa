#include <map>

#include "kit/purging.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

using Names = std::vector<std::string>;

/// Of these pages, each a host and a target, those that the purge makes the proxy fetch anew.
Names purged_by(const std::string& order, const Names& pages, Site& origin, const Proxy& proxy) {
    const auto read = [&](const std::string& page) {
        return proxy.get(page.substr(page.find('/')), {{"Host", page.substr(0, page.find('/'))}}).body;
    };
    std::map<std::string, std::string> before;
    for (const std::string& page : pages) before[page] = read(page);
    origin.change();
    CHECK(purge(proxy, order) == 200);
    Names purged;
    for (const std::string& page : pages) {
        if (read(page) != before[page]) purged.push_back(page);
    }
    return purged;
}

std::string joined(const Names& names, const std::string& separator) {
    std::string text;
    for (const std::string& name : names) text += (text.empty() ? "" : separator) + name;
    return text;
}

}  // namespace

TEST_CASE("a purge takes what it names and nothing else", "[purge]") {
    const Names pages{"a/news", "a/news?page=2", "a/news/1", "a/newsletter", "b/news", "b/old/news"};
    const std::vector<std::pair<std::string, Names>> orders{
        {R"("urls": ["http://a/news"])", {"a/news"}},
        {R"("urls": ["https://A:443/%6eews#top"])", {"a/news"}},
        {R"("urls": ["/news", "/news?page=2"])", {"a/news", "a/news?page=2", "b/news"}},
        {R"("prefixes": ["http://a/news/"])", {"a/news/1"}},
        {R"("prefixes": ["/news*"])", {"a/news", "a/news?page=2", "a/news/1", "a/newsletter", "b/news"}},
        {R"("prefixes": ["http://b"])", {"b/news", "b/old/news"}},
        {R"("tags": ["news"])", {"a/news", "a/news?page=2", "a/news/1", "b/news", "b/old/news"}},
        {R"("tags": ["old"], "urls": ["/newsletter"])", {"a/newsletter", "b/old/news"}},
        {R"("tags": ["new", "/news"], "prefixes": ["/ews"])", {}},
        {R"("all": true)", pages},
    };
    Site origin;
    Proxy proxy(origin);

    for (const auto& [order, purged] : orders) {
        CAPTURE(order);
        CHECK(purged_by(order, pages, origin, proxy) == purged);
        CHECK(purged_by(order + R"(, "soft": true)", pages, origin, proxy) == purged);
    }
}

TEST_CASE("a purge reads a URL as its route's key does", "[purge]") {
    Site origin;
    Proxy proxy(origin, "routes: [{host: a, ignore_query: utm_*, sort_query: true}]");
    const Names pages{"a/?x=1&y=2", "a/?x=1", "b/?x=1"};

    CHECK(purged_by(R"("urls": ["http://a/?y=2&utm_id=7&x=1"])", pages, origin, proxy) ==
          Names{"a/?x=1&y=2"});
    CHECK(purged_by(R"("urls": ["/?y=2&utm_id=7&x=1"])", pages, origin, proxy) == Names{"a/?x=1&y=2"});
}

TEST_CASE("a purge of a URL takes every variant and scheme, whatever headers it has", "[purge]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(cacheable(std::string(2000, 'x'))
                             .with("Content-Type", "text/html")
                             .with("Vary", "Accept-Encoding, Accept-Language")
                             .with("X-Fetch", std::to_string(exchange.number)));
    });
    Proxy proxy(origin, "{trusted_proxies: 127.0.0.1, cache: {key_headers: X-Shop, key_cookies: theme}}");
    const std::vector<Fields> variants{
        {{"Accept-Language", "en"}},      {{"Accept-Language", "en"}, {"Accept-Encoding", "gzip"}},
        {{"Accept-Language", "fr"}},      {{"Accept-Language", "fr"}, {"Accept-Encoding", "br"}},
        {{"X-Forwarded-Proto", "https"}}, {{"X-Shop", "7"}},
        {{"Cookie", "theme=dark"}}};
    for (const Fields& fields : variants) proxy.get("/", fields);
    for (const Fields& fields : variants) CHECK(proxy.get("/", fields).verdict() == memory_hit);
    const std::size_t before = origin.fetches();

    CHECK(purge_url(proxy, "http://site.test/") == 200);

    for (const Fields& fields : variants)
        CHECK(std::stoul(proxy.get("/", fields).header("X-Fetch")) > before);
}

TEST_CASE("a hard purge leaves neither validators nor stale content", "[purge]") {
    Origin origin([](Exchange& exchange) {
        if (exchange.number > 1) return void(exchange.respond({.status = 503}));
        exchange.respond(
            versioned({}, "v1", "max-age=1000, stale-while-revalidate=1000, stale-if-error=1000"));
    });
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(purge_url(proxy, "/") == 200);

    CHECK(proxy.get("/").status == 503);
    CHECK_FALSE(origin.last_request().has("If-None-Match"));
}

TEST_CASE("a soft purge only ends freshness", "[purge]") {
    Site origin;
    Proxy proxy(origin, "routes: [{path: /lenient, stale_while_revalidate: 1m}]");
    get_each(proxy, {"/same", "/lenient", "/failing"});

    CHECK(purge(proxy, R"("all": true, "soft": true)") == 200);

    CHECK(proxy.get("/same").verdict() == "fwd=stale; fwd-status=304; stored");
    CHECK(proxy.get("/same").verdict() == memory_hit);
    origin.change();
    CHECK(proxy.get("/lenient").body == "v1");
    CHECK(eventually([&] { return proxy.get("/lenient").body == "v2"; }));
    origin.stop();
    CHECK(proxy.get("/failing").body == "v1");
}

TEST_CASE("a soft purge does not soften a hard one", "[purge]") {
    Site origin;
    Proxy proxy(origin, "cache: {stale_while_revalidate: 1m}");
    proxy.get("/");
    origin.change();

    CHECK(purge(proxy, R"("urls": ["/"])") == 200);
    CHECK(purge(proxy, R"("urls": ["/"], "soft": true)") == 200);

    CHECK(proxy.get("/").body == "v2");
}

TEST_CASE("a 304 is purged by its old tags and by its new ones", "[purge]") {
    const std::string tag = GENERATE("old", "new");
    Origin origin([](Exchange& exchange) {
        const std::string version = exchange.number <= 2 ? "v1" : "v2";
        exchange.respond(
            versioned(exchange.request, version).with("xkey", exchange.number == 1 ? "old" : "new"));
    });
    Proxy proxy(origin);
    proxy.get("/");
    purge(proxy, R"("all": true, "soft": true)");
    origin.hold();
    Crowd early(proxy, 1, "/");
    origin.await_fetches(2);

    CHECK(purge(proxy, R"("tags": [")" + tag + R"("])") == 200);
    origin.release();

    CHECK(early.collect().statuses() == Tally{{"200", 1}});
    CHECK(proxy.get("/").body == "v2");
}

TEST_CASE("a page may have 5,000 tags, and a purge may name as many", "[purge][fleet]") {
    const Names tags = numbered("product", 5000);
    Origin origin([&](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        exchange.respond(
            cacheable().with("Surrogate-Key", target == "/" ? joined(tags, " ") : tags_of(target)));
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, short_touch);
    for (const std::size_t index : {0U, 1U, 2500U, 4999U}) {
        CHECK(fleet[1].get("/").verdict() == stored);
        CHECK(fleet[1].get("/").verdict() == memory_hit);
        CHECK(purge(fleet[0], R"("tags": [")" + tags[index] + R"("])") == 200);
    }
    const Names pages = numbered("/product49", 10);
    get_each(fleet[1], pages);
    fleet[1].get("/other");

    CHECK(purge(fleet[0], R"("tags": [")" + joined(tags, R"(", ")") + R"("])") == 200);

    CHECK(get_each(fleet[1], pages).verdicts() == Tally{{stored, 10}});
    CHECK(fleet[1].get("/other").verdict() == memory_hit);
}

TEST_CASE("a purge still holds when a full table has dropped its record", "[purge]") {
    Site origin;
    Proxy proxy(origin, "purge: {max_records: 5}");
    proxy.get("/");
    origin.change();

    CHECK(purge_url(proxy, "/") == 200);
    for (const std::string& url : numbered("/other/", 20)) purge_url(proxy, url);

    CHECK(proxy.metric("levee_purge_records") == 5);
    CHECK(proxy.get("/").body == "v2");
    CHECK(proxy.get("/").verdict() == memory_hit);
}

TEST_CASE("the space of what is purged comes back unasked, pieces and codings too", "[purge][fleet]") {
    const std::string order = GENERATE(
        R"("urls": ["http://site.test/old/small", "http://site.test/old/large"])", R"("tags": ["old"])");
    Origin origin([](Exchange& exchange) {
        const std::string& target = exchange.request.target;
        const Response page = cacheable(std::string(target.ends_with("large") ? 1'200'000 : 2000, 'x'));
        exchange.respond(page.with("Content-Type", "text/html").with("xkey", tags_of(target)));
    });
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes(), short_touch + "redis: {copies: 2}");
    for (Proxy& proxy : fleet) {
        get_each(proxy, {"/kept", "/old/small", "/old/large"});
        CHECK(proxy.get("/old/small", {{"Accept-Encoding", "gzip"}}).header("Content-Encoding") == "gzip");
    }

    CHECK(purge(fleet[0], order) == 200);

    ring.await_entries(2);
    fleet.await_metric("levee_memory_entries", 2);
    CHECK(fleet[1].get("/kept").verdict() == memory_hit);
}

TEST_CASE("a purge that makes no sense is refused whole, with the reason", "[purge]") {
    Site origin;
    Proxy proxy(origin);
    proxy.get("/");
    const std::vector<Field> orders{
        {"", "got none"},
        {R"("all": false, "tags": [""])", "got none"},
        {R"("url": ["/"])", "expected urls"},
        {R"("urls": "/")", "a list of strings"},
        {R"("all": "yes")", "true or false"},
        {R"("urls": ["/", "site.test/news"])", "site.test/news"},
        {R"("urls": ["/"], "prefixes": [""])", "starts with /"},
        {R"("urls": ["/"], "tags": [")" + joined(numbered("t", 10'000), " ") + R"("])", "at most"},
        {R"("urls": ["/")", "JSON"},
    };

    for (const auto& [order, reason] : orders) {
        const Response refusal = proxy.admin().ask(purge_order(order));
        CAPTURE(refusal.body);
        CHECK(refusal.status == 400);
        CHECK(contains(refusal.body, reason));
    }
    CHECK(proxy.admin().get("/purge").status == 405);
    CHECK(proxy.get("/").verdict() == memory_hit);
}

TEST_CASE("levee purge takes URLs, prefixes and tags, and its exit code tells how it went", "[purge][cli]") {
    Site origin;
    Redis dead;
    dead.kill();
    Proxy proxy(origin);
    Proxy cut_off(origin, {dead.node()}, "purge: {timeout: 100ms}");
    const auto run = [](const Proxy& at, Arguments words) {
        words.insert(words.begin(), {"purge", "--admin", "127.0.0.1:" + std::to_string(at.admin().port())});
        return Process(levee_binary(), words).wait();
    };
    const Names named{"/one", "/two", "/news/1", "/shop/shoes"};
    get_each(proxy, named);
    proxy.get("/other");
    origin.change();

    CHECK(run(proxy, {"--prefix", "/news/", "/one", "--tag", "shoes", "http://site.test/two"}) == 0);
    CHECK(get_each(proxy, named).bodies() == Tally{{"v2", 4}});
    CHECK(run(proxy, {}) == 1);
    CHECK(proxy.get("/other").body == "v1");
    CHECK(run(proxy, {"--all", "--soft"}) == 0);
    CHECK(proxy.get("/other").verdict() == "fwd=stale; stored");
    CHECK(run(cut_off, {"--all"}) == 3);
}
