#include <atomic>

#include "kit/scenario.hpp"
#include "kit/writes.hpp"

using namespace kit;

namespace {

const std::string both_routes = likes_route() + events_route();
const std::string node_up = labelled("levee_write_node_up", "node", "a");

Tally statuses_of_writes(const Proxy& proxy) {
    return Responses{{post(proxy, likes), post(proxy, "/events")}}.statuses();
}

const Tally accepted{{"202", 2}};
const Tally refused{{"503", 2}};

}  // namespace

TEST_CASE("a node that could lose writes takes none, and the log names the setting", "[writes]") {
    const auto [settings, advice] = GENERATE(table<Arguments, std::string>({
        {{"--appendonly", "no"}, "set appendonly yes"},
        {{"--appendfsync", "everysec"}, "set appendfsync always"},
        {{"--no-appendfsync-on-rewrite", "yes"}, "set no-appendfsync-on-rewrite no"},
        {{"--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru"}, "set maxmemory-policy noeviction"},
        {{"--rename-command", "CONFIG", ""}, "writes.appendfsync: always"},
    }));
    Origin origin(Response{});
    Redis redis(durable("a", settings));
    Proxy proxy(origin, writing_to({redis.node()}, both_routes));

    proxy.process().await_log(advice);

    CHECK(statuses_of_writes(proxy) == refused);
    CHECK(contains(proxy.admin().get("/health").body, advice));
    CHECK(proxy.metric(node_up) == 0);
    CHECK(origin.fetches() == 0);
}

TEST_CASE("the operator may state the setting that a node hides", "[writes]") {
    Origin origin(Response{});
    Redis redis(durable("a", {"--rename-command", "CONFIG", ""}));
    Proxy proxy(origin, writing_to({redis.node()}, both_routes, "timeout: 30s, appendfsync: always"));

    CHECK(statuses_of_writes(proxy) == accepted);
}

TEST_CASE("a node is checked again while it runs, and when it comes back", "[writes]") {
    Origin origin(Response{});
    Redis redis(durable("a", {"--appendfsync", "everysec"}));
    Proxy proxy(origin, writing_to({redis.node()}, both_routes));

    redis.command({"CONFIG", "SET", "appendfsync", "always"});
    proxy.await_metric(node_up, 1);
    CHECK(statuses_of_writes(proxy) == accepted);

    redis.restart();
    proxy.await_metric(node_up, 0);
    CHECK(statuses_of_writes(proxy) == refused);
}

TEST_CASE("a node whose log was just turned on takes no writes until that is written", "[writes]") {
    Origin origin(Response{});
    Redis redis(durable("a", {"--appendonly", "no", "--rdb-key-save-delay", "20000000"}));
    Proxy proxy(origin, writing_to({redis.node()}, both_routes));
    redis.command({"SET", "slow", "to save"});

    redis.command({"CONFIG", "SET", "appendonly", "yes"});
    CHECK(eventually([&] { return contains(proxy.admin().get("/health").body, "still writing its log"); }));
    CHECK(statuses_of_writes(proxy) == refused);

    redis.command({"CONFIG", "SET", "appendonly", "no", "rdb-key-save-delay", "0"});
    redis.command({"CONFIG", "SET", "appendonly", "yes"});
    proxy.await_metric(node_up, 1);
}

TEST_CASE("a write that no node can keep gets 503, and never arrives", "[writes]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, both_routes));

    SECTION("the node is full") {
        redis.command({"CONFIG", "SET", "maxmemory", "1"});
    }
    SECTION("the node is dead") {
        redis.kill();
        proxy.await_metric(node_up, 0);
    }
    CHECK(statuses_of_writes(proxy) == refused);

    redis.restart();
    CHECK(eventually([&] { return post(proxy, likes).status == 202; }));
    await_delivery(proxy);
    CHECK(ledger.total(likes) == 1);
    CHECK(ledger.events().empty());
}

TEST_CASE("a write to a node that has gone silent is not accepted", "[writes]") {
    const std::string target = GENERATE(as<std::string>{}, "/posts/7/likes", "/events");
    Origin origin(Response{});
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, both_routes, "timeout: 1s"));
    proxy.await_metric(node_up, 1);

    redis.freeze();
    const Response response = post(proxy, target);

    // It is 503 if the proxy has noticed the silence first.
    CHECK(response.status == (response.detail() == "no_write_node" ? 503 : 504));
}

TEST_CASE("a like that is sent twice to a stalled node counts once", "[writes]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, both_routes, "timeout: 12s"));
    Client client(proxy);
    REQUIRE(client.ask({"POST", likes}).status == 202);

    redis.freeze();
    client.send({"POST", likes});
    proxy.await_metric(node_up, 0);
    redis.resume();

    CHECK(client.receive().status == 202);
    await_delivery(proxy);
    CHECK(ledger.total(likes) == 2);
}

TEST_CASE("writes go on when one node is dead and the other has forgotten its scripts", "[writes]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis a(durable("a"));
    Redis b(durable("b"));
    Proxy proxy(origin, writing_to({a.node(), b.node()}, both_routes));

    a.kill();
    proxy.await_metric(node_up, 0);
    b.command({"SCRIPT", "FLUSH"});
    post_many(proxy, likes, 4);
    CHECK(eventually([&] { return ledger.total(likes) == 4; }));
    post_many(proxy, "/events", 4);
    CHECK(eventually([&] { return ledger.events().size() == 4; }));
}

TEST_CASE("authorize asks the origin once for each credential", "[writes]") {
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        if (exchange.request.target != "/may") return ledger.handler()(exchange);
        exchange.respond({std::stoi(exchange.request.header("Authorization"))});
    });
    Redis redis(durable());
    Proxy proxy(origin,
                writing_to({redis.node()}, "{path: /events, queue: {}, authorize: /may, authorize_for: 1h}") +
                    "workers: 1");

    for (const auto& [verdict, status] : {std::pair("204", 202), {"401", 401}, {"302", 403}, {"500", 502}}) {
        for (int time = 0; time < 2; ++time)
            CHECK(post(proxy, "/events", verdict, {{"Authorization", verdict}}).status == status);
    }
    await_delivery(proxy);

    Tally questions;
    for (const Request& request : origin.requests()) {
        if (request.target == "/may") ++questions[request.header("Authorization")];
    }
    CHECK(questions == Tally{{"204", 1}, {"401", 1}, {"302", 1}, {"500", 2}});
    CHECK(origin.requests()[0].header("X-Original-Method") == "POST");
    CHECK(origin.requests()[0].header("X-Original-URI") == "/events");
    CHECK(ledger.events() == Tally{{"204", 2}});
}

TEST_CASE("clients cannot reach flush_to or batch_to, however they spell it", "[writes]") {
    Origin origin(Response{});
    Redis redis(durable());
    Proxy proxy(origin,
                writing_to({redis.node()}, likes_route() + events_route("batch_to: /internal/events")));

    for (const std::string target : {"/internal/likes",       "/internal/events",
                                     "/internal/likes?x",     "/internal/likes/",
                                     "/INTERNAL/Likes",       "//internal//likes",
                                     "/internal/%6cikes",     "/internal/%256cikes",
                                     "/internal%2flikes",     "/internal%5clikes",
                                     "/x/../internal/likes",  "/internal/./likes",
                                     "/internal/likes/x/..",  "/x/%2e%2e/internal/likes",
                                     "/x/..;/internal/likes", "/internal;a/likes;b",
                                     "/internal/likes.json",  "/internal/likes%00",
                                     "/internal/likes%20",    "http://site.test/internal/likes"}) {
        CAPTURE(target);
        CHECK(post(proxy, target).status == 403);
        CHECK(proxy.get(target).status == 403);
    }
    CHECK(origin.fetches() == 0);
    CHECK(post(proxy, "/internal/likeness").status == 200);
}

TEST_CASE("writes still arrive after a reload has removed their node and their routes", "[writes][reload]") {
    std::atomic<bool> takes_writes = false;
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        exchange.respond(takes_writes ? ledger.apply(exchange.request) : Response{503});
    });
    Redis a(durable("a"));
    Redis b(durable("b"));
    Scratch folder;
    const auto configure = [&](const Redis& node, const std::string& routes) {
        return folder.write("levee.yaml", "listen: 127.0.0.1:0\nadmin: {listen: 127.0.0.1:0}\norigin: " +
                                              origin.url() + "\n" + writing_to({node.node()}, routes));
    };
    Proxy proxy(Arguments{"--config", configure(a, both_routes)});
    post_many(proxy, likes, 3);
    post_many(proxy, "/events", 2);

    configure(b, "{path: /clicks, queue: {}}");
    REQUIRE(proxy.admin().ask({"POST", "/reload"}).status == 200);
    proxy.await_metric(labelled("levee_write_node_up", "node", "b"), 1);
    CHECK(post(proxy, "/clicks", "click").status == 202);
    takes_writes = true;
    await_delivery(proxy);

    CHECK(ledger.total(likes) == 3);
    CHECK(ledger.events() == Tally{{"0", 1}, {"1", 1}, {"click", 1}});
    CHECK(a.keys("*clicks").empty());
    proxy.process().await_log("write node a is drained");
}

TEST_CASE("writes whose route is gone go to their own origin, or wait for it", "[writes]") {
    Ledger ledger;
    Origin own(ledger.handler());
    Origin other(Response{});
    Redis redis(durable());
    const std::string at_own = "origin: '" + own.url() + "'";
    own.stop();
    {
        const Proxy before(
            other, writing_to({redis.node()},
                              "{path: '/posts/{id}/likes', counter: {flush_to: /internal/likes}, " + at_own +
                                  "}, {path: /events, queue: {}, " + at_own + "}",
                              "timeout: 30s, delivery_timeout: 1s"));
        REQUIRE(statuses_of_writes(before) == accepted);
    }
    own.start();

    Proxy without(other, writing_to({redis.node()}, "{path: /clicks, queue: {}}"));
    without.process().await_log("holds writes back");
    CHECK(contains(without.admin().get("/health").body, "wait for their route"));
    const Proxy with(other,
                     writing_to({redis.node()}, "{path: /pages, " + at_own + "}", "delivery_timeout: 1s"));
    await_delivery(with);

    CHECK(ledger.total(likes) == 1);
    CHECK(ledger.events().size() == 1);
    CHECK(other.fetches() == 0);
    without.process().await_log("holds no writes back");
}

TEST_CASE("writes that were stored without their origin or batch still arrive", "[writes]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    const std::string prefix = "levee:writes:1:";
    const std::string stream = prefix + "queues:stream:/events";
    redis.command({"HSET", prefix + "counters", " /internal/likes", "1"});
    redis.command(
        {"HSET", prefix + "counters:pending: /internal/likes", R"("key":"/posts/7/likes","params":{})", "3"});
    redis.command({"HSET", prefix + "queues", "/events", " /internal/events"});
    redis.command({"XGROUP", "CREATE", stream, "levee", "0", "MKSTREAM"});
    for (const std::string id : {"out", "waiting"})
        redis.command(
            {"XADD", stream, "*", "id", id, "head", "POST /events HTTP/1.1\r\nHost: a\r\n", "body", id});
    redis.command({"XREADGROUP", "GROUP", "levee", "levee", "COUNT", "1", "STREAMS", stream, ">"});

    const Proxy proxy(origin,
                      writing_to({redis.node()}, "{path: /clicks, queue: {}}", "delivery_timeout: 500ms"));
    await_delivery(proxy);

    std::string lines;
    for (const auto& [body, _] : ledger.events()) lines += body;
    CHECK(contains(lines, R"("body":"out")"));
    CHECK(contains(lines, R"("body":"waiting")"));
    CHECK(ledger.total(likes) == 3);
}

TEST_CASE("counters that would share their flushes must share their origin", "[writes]") {
    Scratch folder;
    const std::string routes =
        likes_route() + "{path: /views, counter: {flush_to: /internal/likes}, origin: 'http://127.0.0.1:2'}";
    const std::string file = folder.write(
        "levee.yaml", "origin: http://127.0.0.1:1\n" + writing_to({{"a", "redis://127.0.0.1:3"}}, routes));

    Process check(levee_binary(), {"check", file});

    CHECK(check.wait() != 0);
    CHECK(contains(check.log(), "expected a flush_to or host of its own"));
}

TEST_CASE("writes still arrive after a restart has removed their node", "[writes]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis a(durable("a"));
    Redis b(durable("b"));
    const auto roll_on_b = [&] { return b.command({"HLEN", "levee:writes:1:nodes"}).text; };
    origin.stop();
    Proxy before(origin, writing_to({a.node(), b.node()}, both_routes, "timeout: 30s, delivery_timeout: 1s"));
    REQUIRE(eventually([&] { return roll_on_b() == "2"; }));
    post_many(before, "/events", 40);
    before.kill();
    REQUIRE_FALSE(a.keys("levee:writes:1:queues:stream:*").empty());

    origin.start();
    Proxy after(origin, writing_to({b.node()}, both_routes, "timeout: 30s, delivery_timeout: 1s"));

    CHECK(eventually([&] { return ledger.events().size() == 40; }));
    after.process().await_log("write node a is drained");
    CHECK(eventually([&] { return roll_on_b() == "1"; }));
}
