#include "kit/json.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

std::string requests(const std::string& outcome) {
    return labelled("levee_requests_total", "outcome", outcome);
}

}  // namespace

TEST_CASE("the health check is answered by the proxy, on a path that can move", "[admin]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "health_path: /healthz");

    CHECK(proxy.get("/healthz").status == 200);
    CHECK(origin.fetches() == 0);
    CHECK(proxy.get("/metrics").body == "/metrics");
}

TEST_CASE("health names the node that is down while the proxy goes on serving", "[admin]") {
    Origin origin(cacheable());
    Ring ring(2);
    Proxy proxy(origin, ring.nodes());
    CHECK(text(admin_json(proxy, "/health").at("status")) == "ok");

    ring[1].kill();
    proxy.await_node_down("b");

    const Json health = admin_json(proxy, "/health");
    CHECK(text(health.at("status")) == "degraded");
    for (const Json& node : health.at("redis").as_array()) {
        CHECK(node.at("up").as_bool() == (text(node.at("name")) == "a"));
    }
    CHECK_FALSE(text(health.at("redis").at(1).at("error")).empty());
    CHECK(proxy.get("/.levee/health").status == 200);
}

TEST_CASE("health follows the origin down and up", "[admin]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    const auto reported = [&] { return admin_json(proxy, "/health").at("origins").at(0); };
    CHECK(text(reported().at("url")) == origin.url());

    origin.stop();
    proxy.get("/");
    CHECK_FALSE(reported().at("up").as_bool());
    CHECK(text(admin_json(proxy, "/health").at("status")) == "degraded");

    origin.start();
    proxy.get("/");
    CHECK(reported().at("up").as_bool());
}

TEST_CASE("the metrics count each request under its outcome", "[admin]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "routes: [{path: /account, bypass: true}]");
    origin.hold();
    Crowd crowd(proxy, 5, "/");
    proxy.await_waiters(5);
    origin.release();
    crowd.collect();
    get_each(proxy, {"/", "/", "/", "/account", "/account"});
    proxy.get("/", {{"Not A Name", "1"}});
    proxy.await_metric("levee_origin_requests_total", 3);
    origin.stop();
    proxy.get("/other");

    const Tally expected{{"miss", 1},   {"collapsed", 4}, {"memory_hit", 3}, {"redis_hit", 0},
                         {"bypass", 2}, {"refused", 1},   {"failed", 1}};
    for (const auto& [outcome, count] : expected) proxy.await_metric(requests(outcome), count);
    CHECK(proxy.metric("levee_memory_entries") == 1);
    CHECK(proxy.metric("levee_memory_bytes") > 0);
}

TEST_CASE("the metrics follow open connections", "[admin]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    {
        const Crowd crowd(proxy, 10, "/");
        CHECK(eventually([&] { return proxy.metric("levee_connections") == 10; }));
    }
    CHECK(eventually([&] { return proxy.metric("levee_connections") == 0; }));
}

TEST_CASE("the ring is shown with its shares and without its passwords", "[admin]") {
    Origin origin(cacheable());
    Redis light({.name = "light", .password = "hunter2"});
    Redis heavy({.name = "heavy"});
    Nodes nodes{light.node(), heavy.node()};
    nodes[1].weight = 3;
    Proxy proxy(origin, nodes);
    get_each(proxy, numbered("/", 200));

    const Json ring = admin_json(proxy, "/ring");

    CHECK(text(ring.at("state")) == "active");
    const Json& shown = ring.at("nodes").at(1);
    CHECK(text(shown.at("name")) == "heavy");
    CHECK(text(shown.at("url")) == heavy.node().url);
    CHECK(number(shown.at("weight")) == 3);
    CHECK(shown.at("up").as_bool());
    CHECK(std::abs(number(shown.at("key_share")) - 0.75) < 0.05);
    CHECK(std::abs(number(shown.at("reads")) - 150) < 30);
    for (const char* path : {"/ring", "/health", "/metrics"}) {
        CHECK_FALSE(contains(proxy.admin().get(path).body, "hunter2"));
    }
    CHECK_FALSE(contains(proxy.process().log(), "hunter2"));
}

TEST_CASE("an admin token is required once it is set", "[admin]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "admin: {token: sesame}");

    CHECK(proxy.admin().get("/ring").status == 401);
    CHECK(proxy.admin().get("/ring", {{"Authorization", "Bearer barley"}}).status == 401);
    CHECK(proxy.admin().get("/ring", {{"Authorization", "Bearer sesame"}}).status == 200);
    CHECK(proxy.admin().get("/nothing", {{"Authorization", "Bearer sesame"}}).status == 404);
}

TEST_CASE("without a token the admin listener answers only to its own name", "[admin]") {
    Origin origin(cacheable());
    Proxy proxy(origin);

    CHECK(proxy.admin().get("/ring", {{"Host", "localhost"}}).status == 200);
    CHECK(proxy.admin().get("/ring", {{"Host", site}}).status == 403);
}

TEST_CASE("without a token a browser that hides its origin may post only JSON", "[admin]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    const Field sign =
        GENERATE(Field{"Referer", "http://elsewhere.test/"}, Field{"Sec-Fetch-Site", "cross-site"});
    const auto purge_with = [&](const Fields& fields) {
        return proxy.admin().ask({"POST", "/purge", fields, R"({"all": true})"}).status;
    };

    CHECK(purge_with({sign, {"Content-Type", "text/plain"}}) == 403);
    CHECK(purge_with({sign}) == 403);
    CHECK(purge_with({sign, {"Content-Type", "application/json"}}) == 200);
    CHECK(purge_with({{"Content-Type", "application/x-www-form-urlencoded"}}) == 200);
}
