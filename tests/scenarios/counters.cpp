#include <atomic>

#include "kit/scenario.hpp"
#include "kit/writes.hpp"

using namespace kit;

namespace {

std::string count_of(std::size_t count) {
    return "{\"count\": " + std::to_string(count) + "}\n";
}

}  // namespace

TEST_CASE("likes that come during a flush share the next one", "[counter]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route("host: app.test")));
    origin.hold();
    post_many(proxy, likes, 1);
    origin.await_fetches(1);

    post_many(proxy, likes, 20);
    post_many(proxy, "/posts/%37/likes?from=feed", 10);
    origin.release();
    await_delivery(proxy);

    const Request flush = origin.requests().at(1);
    CHECK(flush.body == R"({"counts":[{"key":"/posts/7/likes","params":{"id":"7"},"delta":30}]})");
    CHECK(flush.header("Host") == "app.test");
    CHECK(ledger.total(likes) == 31);
    CHECK(proxy.metric("levee_write_flushes_total") == origin.fetches());
}

TEST_CASE("a read sums the shards, and is exact after their flushes", "[counter]") {
    std::atomic<bool> takes_flushes = false;
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        const bool only_asks = contains(exchange.request.body, R"("delta":0)");
        exchange.respond(takes_flushes || only_asks ? ledger.apply(exchange.request) : Response{503});
    });
    Redis a(durable("a"));
    Redis b(durable("b"));
    Fleet fleet(2, origin, {}, writing_to({a.node(), b.node()}, likes_route()));

    for (Proxy& proxy : fleet) post_many(proxy, likes, 10);
    for (Redis* shard : {&a, &b}) CHECK(shard->keys("levee:writes:1:counters").size() == 1);
    for (Proxy& proxy : fleet) CHECK(proxy.get(likes).body == count_of(20));
    CHECK(ledger.total(likes) == 0);

    takes_flushes = true;
    await_delivery(fleet[0]);
    const std::size_t fetches = origin.fetches();
    for (Proxy& proxy : fleet) CHECK(proxy.get(likes).body == count_of(20));
    CHECK(ledger.total(likes) == 20);
    CHECK(origin.fetches() == fetches);
}

TEST_CASE("a read that overtakes a flush does not hide it", "[counter]") {
    Gate slow_flush;
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        if (exchange.number == 1) exchange.wait(slow_flush);
        exchange.respond(ledger.apply(exchange.request));
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route("keep_for: 24h")));
    post_many(proxy, likes, 1);
    origin.await_fetches(1);

    CHECK(proxy.get(likes).body == count_of(1));
    slow_flush.open();
    await_delivery(proxy);

    CHECK(proxy.get(likes).body == count_of(1));
}

TEST_CASE("a counter that no node has is the origin's to tell", "[counter]") {
    const auto [answer, status, body] = GENERATE(table<Response, int, std::string>({
        {{.body = R"({"counts": [{"key": "/posts/7/likes", "total": 1234}]})"}, 200, count_of(1234)},
        {{.body = R"({"counts": [{"key": "/posts/7/likes", "total": "1234"}]})"}, 200, count_of(1234)},
        {{.body = R"({"counts": []})"}, 404, "no such counter"},
        {{.body = "<html>"}, 502, "did not give"},
    }));
    Origin origin(answer);
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route()));

    const Response response = proxy.get(likes);

    CHECK(response.status == status);
    CHECK(contains(response.body, body));
    CHECK(contains(origin.last_request().body, R"("delta":0)"));
}

TEST_CASE("a flush whose answer is lost comes again with the same key and body", "[counter]") {
    Gate first_answer;
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        const Response response = ledger.apply(exchange.request);
        exchange.wait(first_answer);
        if (exchange.number == 1) return exchange.reset();
        exchange.respond(response);
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route()));
    post_many(proxy, likes, 1);
    origin.await_fetches(1);

    post_many(proxy, likes, 5);
    first_answer.open();
    await_delivery(proxy);

    const std::vector<Request> flushes = origin.requests();
    CHECK(flushes.at(1).header("Idempotency-Key") == flushes[0].header("Idempotency-Key"));
    CHECK(flushes.at(1).body == flushes[0].body);
    CHECK(ledger.total(likes) == 6);
    CHECK(proxy.get(likes).body == count_of(6));
}

TEST_CASE("a key that the origin refuses becomes a dead letter, and the rest arrive", "[counter]") {
    std::atomic<bool> mended = false;
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        const bool refuses = !mended && contains(exchange.request.body, "/posts/bad/");
        exchange.respond(refuses ? Response{422} : ledger.apply(exchange.request));
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route()));
    origin.hold();
    post_many(proxy, likes, 1);
    origin.await_fetches(1);

    for (const std::string id : {"1", "2", "bad", "3", "4"}) post_many(proxy, "/posts/" + id + "/likes", 3);
    origin.release();
    await_delivery(proxy);

    for (const std::string id : {"1", "2", "3", "4"}) CHECK(ledger.total("/posts/" + id + "/likes") == 3);
    CHECK_THAT(levee_queue(proxy, {"dead"}),
               Catch::Matchers::Matches(
                   R"(id .*\na/\S+ +counter +/posts/bad/likes +3 +\d+ +the origin answered 422\n)"));

    mended = true;
    levee_queue(proxy, {"retry", "--all"});
    await_delivery(proxy);
    CHECK(ledger.total("/posts/bad/likes") == 3);
    CHECK_FALSE(ledger.saw_changed_retry());
}

TEST_CASE("a counter with too many keys takes no new ones", "[counter]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route("max_keys: 1")));
    origin.hold();
    post_many(proxy, likes, 1);
    origin.await_fetches(1);

    CHECK(post(proxy, likes).status == 202);
    CHECK(post(proxy, "/posts/8/likes").status == 503);
    CHECK(post(proxy, likes).status == 202);
    CHECK(post(proxy, "/posts/%ff/likes").status == 400);
    origin.release();
    await_delivery(proxy);

    CHECK(ledger.total(likes) == 3);
    CHECK(ledger.total("/posts/8/likes") == 0);
}

TEST_CASE("an idle counter leaves nothing in Redis, and still reads right", "[counter]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route("keep_for: 100ms")));

    post_many(proxy, likes, 3);

    CHECK(eventually([&] { return redis.keys("levee:writes:1:counters*").empty(); }));
    CHECK(proxy.get(likes).body == count_of(3));
}
