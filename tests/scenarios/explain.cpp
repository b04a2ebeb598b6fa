#include "kit/caching.hpp"
#include "kit/json.hpp"
#include "kit/scenario.hpp"
#include "kit/writes.hpp"

using namespace kit;

namespace {

/// What the command prints, once it has ended with this code.
std::string run_explain(const Proxy& proxy, Arguments arguments, int exit_code = 0) {
    arguments.insert(arguments.begin(),
                     {"explain", "--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())});
    Process process(levee_binary(), arguments);
    const int ended_with = process.wait();
    INFO(process.log());
    REQUIRE(ended_with == exit_code);
    return process.log();
}

Json explain(const Proxy& proxy, Arguments arguments) {
    arguments.emplace_back("--json");
    return boost::json::parse(run_explain(proxy, arguments));
}

}  // namespace

TEST_CASE("explain names the route, the key and the node that holds it", "[explain]") {
    Origin origin(cacheable());
    Ring ring(3);
    Proxy proxy(origin, ring.nodes(), "routes: [{path: /news/*, ignore_query: utm_*}]");
    proxy.get("/news/1?page=2");
    ring.await_entries(1);

    const Json report = explain(proxy, {"http://SITE.test/news/1?utm_id=7&page=2#top"});

    CHECK(contains(text(report.at("route")), "/news/*"));
    CHECK(text(report.at("key")) == "http://site.test/news/1?page=2");
    CHECK(text(report.at("nodes").at(0)) == ring.holders().at(0)->name());
    CHECK(text(report.at("memory")) == "fresh");
    CHECK(text(report.at("redis")) == "fresh");
    CHECK(report.at("cacheable").as_bool());
    CHECK(number(report.at("ttl")) > 800);
    CHECK(origin.fetches() == 1);
}

TEST_CASE("explain gives the reason that Cache-Status gives", "[explain]") {
    const std::map<std::string, Response> pages{
        {"/private", marked("private")}, {"/cookie", cacheable().with("Set-Cookie", "id=1")},
        {"/unmarked", marked("")},       {"/large", cacheable(noise(2000))},
        {"/account", cacheable()},
    };
    Origin origin([&](Exchange& exchange) { exchange.respond(pages.at(exchange.request.target)); });
    Proxy proxy(origin, "{cache: {max_object_size: 1KiB}, routes: [{path: /account, bypass: true}]}");

    for (const auto& [target, page] : pages) {
        const Json report = explain(proxy, {"http://site.test" + target});
        CHECK_FALSE(report.at("cacheable").as_bool());
        CHECK(text(report.at("reason")) == proxy.get(target).detail());
    }
    origin.stop();
    CHECK(text(explain(proxy, {"/"}).at("reason")) == "origin_unreachable");
}

TEST_CASE("explain does not ask the origin for what the proxy answers itself", "[explain]") {
    Origin origin(cacheable());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()},
                                   "{path: /likes, counter: {flush_to: /flush}}, "
                                   "{path: '/users/{id}', exists_in: users}"));
    REQUIRE(proxy.admin().ask({.method = "PUT", .target = "/filters/users", .body = "1"}).status == 200);
    REQUIRE(eventually([&] { return proxy.metric(labelled("levee_filter_ready", "filter", "users")) == 1; }));

    CHECK(text(explain(proxy, {"/.levee/health"}).at("reason")) == "health_path");
    CHECK(text(explain(proxy, {"/likes"}).at("reason")) == "counter");
    CHECK(text(explain(proxy, {"/flush"}).at("reason")) == proxy.get("/flush").detail());
    CHECK(text(explain(proxy, {"/users/2"}).at("reason")) == proxy.get("/users/2").detail());
    CHECK(origin.fetches() == 0);
    CHECK(explain(proxy, {"/users/1"}).at("cacheable").as_bool());
}

TEST_CASE("explain takes headers into account, says what to do, and stores nothing", "[explain]") {
    Origin origin(marked("max-age=1000"));
    Proxy proxy(origin);

    CHECK(explain(proxy, {"http://site.test/", "-H", "Cookie: _ga=1"}).at("cacheable").as_bool());
    const std::string printed = run_explain(proxy, {"http://site.test/", "-H", "Cookie: id=1"});

    CHECK(contains(printed, "needs_public"));
    CHECK(contains(printed, "ignore_cookies"));
    CHECK_FALSE(is_cached(proxy, "/"));
}

TEST_CASE("explain takes a path with a Host header, as curl does", "[explain]") {
    Origin origin(cacheable());
    Proxy proxy(origin);

    CHECK(text(explain(proxy, {"/a", "-H", "Host: site.test"}).at("key")) == "http://site.test/a");
}

TEST_CASE("explain refuses what is no URL or no header", "[explain]") {
    Origin origin(cacheable());
    Proxy proxy(origin);

    CHECK(contains(run_explain(proxy, {"not a URL"}, 1), "expected a URL"));
    CHECK(contains(run_explain(proxy, {"/", "-H", "no colon"}, 1), "valid headers"));
    CHECK(origin.fetches() == 0);
}
