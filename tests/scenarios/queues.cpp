#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <sstream>

#include "kit/json.hpp"
#include "kit/scenario.hpp"
#include "kit/writes.hpp"

using namespace kit;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

namespace {

std::vector<Json> lines_of(const Request& batch) {
    std::vector<Json> lines;
    std::istringstream body(batch.body);
    for (std::string line; std::getline(body, line);) lines.push_back(boost::json::parse(line));
    return lines;
}

/// The first word of the line that has this text.
std::string id_in(const std::string& listing, const std::string& text) {
    const std::size_t start = listing.rfind('\n', listing.find(text)) + 1;
    return listing.substr(start, listing.find(' ', start) - start);
}

}  // namespace

TEST_CASE("a queued request reaches the origin as it came, and is then deleted", "[queue]") {
    Origin origin(Response{});
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route()));
    origin.hold();

    const Fields fields{{"Cookie", "session=secret"}, {"Transfer-Encoding", "chunked"}};
    CHECK(post(proxy, "/events?v=2", "2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n", fields).status == 202);
    origin.await_fetches(1);
    CHECK(redis.command({"XLEN", "levee:writes:1:queues:stream:/events"}).text == "1");
    origin.release();
    await_delivery(proxy);

    const Request request = origin.last_request();
    CHECK(request.target == "/events?v=2");
    CHECK(request.body == "hello");
    CHECK(request.header("Host") == site);
    CHECK(request.header("Cookie") == "session=secret");
    CHECK(request.has("Idempotency-Key"));
    CHECK(redis.command({"XLEN", "levee:writes:1:queues:stream:/events"}).text == "0");
    CHECK(proxy.metric("levee_write_deliveries_total") == 1);
}

TEST_CASE("a client's own Idempotency-Key is kept", "[queue]") {
    Origin origin(Response{});
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route()));

    post(proxy, "/events", "hello", {{"Idempotency-Key", "order-17"}});
    origin.await_fetches(1);

    CHECK(origin.last_request().header("Idempotency-Key") == "order-17");
}

TEST_CASE("a fleet replays no faster than the rate", "[queue]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Fleet fleet(2, origin, {}, writing_to({redis.node()}, events_route("rate: 20/s")));
    const auto start = Clock::now();

    post_many(fleet[0], "/events", 26);
    await_delivery(fleet[0]);

    // The first five may go at once.
    CHECK(Clock::now() - start >= 1s);
    CHECK(ledger.events().size() == 26);
    CHECK(origin.fetches() == 26);
}

TEST_CASE("a retry waits as long as the origin asks, and has the same key and body", "[queue]") {
    const std::string route = GENERATE(events_route(), events_route("batch_to: /internal/events"));
    Origin origin([](Exchange& exchange) {
        exchange.respond(exchange.number == 1 ? Response{429}.with("Retry-After", "1") : Response{});
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, route));
    const auto start = Clock::now();

    post_many(proxy, "/events", 1);
    origin.await_fetches(2);

    CHECK(Clock::now() - start >= 1s);
    CHECK(origin.last_request().body == origin.requests()[0].body);
    CHECK(origin.last_request().header("Idempotency-Key") == origin.requests()[0].header("Idempotency-Key"));
    CHECK(proxy.metric("levee_write_failures_total") == 1);
}

TEST_CASE("a batch goes again as it was, whatever has come since", "[queue]") {
    Ledger ledger;
    std::atomic<bool> answers = false;
    Origin origin([&](Exchange& exchange) {
        const Response applied = ledger.apply(exchange.request);
        exchange.respond(answers ? applied : Response{504});
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route("batch_to: /internal/events, rate: 5/s")));

    for (std::size_t round = 1; round <= 8; ++round) {
        post_many(proxy, "/events", 3);
        REQUIRE(eventually([&] { return origin.fetches() >= round; }));
    }
    answers = true;
    await_delivery(proxy);

    std::map<std::string, std::set<std::string>> keys_by_line;
    for (const Request& batch : origin.requests()) {
        for (const Json& line : lines_of(batch))
            keys_by_line[text(line.at("id"))].insert(batch.header("Idempotency-Key"));
    }
    CHECK(keys_by_line.size() == 24);
    for (const auto& [_, keys] : keys_by_line) CHECK(keys.size() == 1);
    CHECK_FALSE(ledger.saw_changed_retry());
    CHECK(
        redis.command({"XINFO", "CONSUMERS", "levee:writes:1:queues:stream:/events", "levee"}).items.size() ==
        1);
}

TEST_CASE("lines with an empty Idempotency-Key do not pass for repeats", "[queue]") {
    Origin origin(Response{});
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route("batch_to: /internal/events")));

    post(proxy, "/events", "hello", {{"Idempotency-Key", ""}});
    origin.await_fetches(1);

    CHECK_FALSE(text(lines_of(origin.last_request()).at(0).at("id")).empty());
}

TEST_CASE("a dead proxy's request is delivered by another", "[queue]") {
    Origin origin(Response{});
    Redis redis(durable());
    Proxy first(origin, writing_to({redis.node()}, events_route()));
    origin.hold();
    post_many(first, "/events", 1);
    origin.await_fetches(1);

    first.kill();
    origin.release();
    Proxy second(origin, writing_to({redis.node()}, events_route(), "delivery_timeout: 500ms"));
    await_delivery(second);

    CHECK(origin.fetches() >= 2);
    CHECK(origin.last_request().header("Idempotency-Key") == origin.requests()[0].header("Idempotency-Key"));
}

TEST_CASE("a batch is JSON Lines, and poison in it does not hold up the rest", "[queue]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond({contains(exchange.request.body, "poison") ? 400 : 200});
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route("batch_to: /internal/events, rate: 1/s")));

    post_many(proxy, "/events", 10);
    post(proxy, "/events", "poison");
    post(proxy, "/events?binary", "\xff\xfe", {{"Idempotency-Key", "mine"}});
    await_delivery(proxy);

    std::vector<Json> lines;
    for (const Request& batch : origin.requests()) {
        CHECK(batch.target == "/internal/events");
        if (!contains(batch.body, "poison")) std::ranges::copy(lines_of(batch), std::back_inserter(lines));
    }
    CHECK(lines.size() == 11);
    CHECK(
        std::ranges::any_of(origin.requests(), [](const Request& one) { return lines_of(one).size() > 1; }));
    CHECK(number(admin_json(proxy, "/queue").at("dead_letters")) == 1);
    const auto binary =
        std::ranges::find(lines, "mine", [](const Json& line) { return text(line.at("id")); });
    REQUIRE(binary != lines.end());
    CHECK(text(binary->at("method")) == "POST");
    CHECK(text(binary->at("target")) == "/events?binary");
    CHECK(text(binary->at("headers").at("host")) == site);
    CHECK(text(binary->at("body_base64")) == "//4=");
}

TEST_CASE("a large body gets 413, and a full queue 503 until it has room", "[queue]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route("max_body_size: 1KiB, max_backlog: 2KiB")));
    const std::string body(1024, 'x');
    origin.hold();

    CHECK(post(proxy, "/events", body + "x").status == 413);
    CHECK(post(proxy, "/events", "401\r\n" + body + "x\r\n0\r\n\r\n", {{"Transfer-Encoding", "chunked"}})
              .status == 413);
    CHECK(post(proxy, "/events", body).status == 202);
    const Response full = post(proxy, "/events", body);
    CHECK(full.status == 503);
    CHECK(full.has("Retry-After"));

    origin.release();
    await_delivery(proxy);
    CHECK(post(proxy, "/events", body).status == 202);
    await_delivery(proxy);
    CHECK(ledger.events() == Tally{{body, 2}});
}

TEST_CASE("a request that keeps getting 500 becomes a dead letter, but an outage makes none", "[queue]") {
    Origin origin([](Exchange& exchange) { exchange.respond({exchange.number <= 3 ? 503 : 500}); });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, events_route("max_attempts: 2")));

    post_many(proxy, "/events", 1);
    proxy.await_metric("levee_write_dead_letters", 1);

    CHECK(origin.fetches() == 5);
}

TEST_CASE("levee queue lists, retries and drops dead letters", "[queue]") {
    std::atomic<bool> mended = false;
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        exchange.respond(mended ? ledger.apply(exchange.request) : Response{400});
    });
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, "{path: '/events/*', queue: {}}"));
    for (const std::string name : {"one", "two", "three", "four"})
        post(proxy, "/events/" + name + "?token=secret", name, {{"Authorization", "Bearer secret"}});
    await_delivery(proxy);
    mended = true;

    CHECK(contains(levee_queue(proxy), "dead letters   4"));
    const std::string letters = levee_queue(proxy, {"dead"});
    CHECK(contains(letters, "the origin answered 400"));
    CHECK_FALSE(contains(letters, "secret"));
    levee_queue(proxy, {"drop", id_in(letters, "POST /events/one")});
    CHECK(contains(levee_queue(proxy, {"retry", id_in(letters, "/one")}, 1), "no dead letter"));
    levee_queue(proxy, {"retry", id_in(letters, "/two"), id_in(letters, "/three")});
    levee_queue(proxy, {"drop", "--all"});
    await_delivery(proxy);

    CHECK(ledger.events() == Tally{{"two", 1}, {"three", 1}});
    const Json report = boost::json::parse(levee_queue(proxy, {"--json"}));
    CHECK(number(report.at("dead_letters")) == 0);
    CHECK(number(report.at("queues").at(0).at("bytes")) == 0);
}

TEST_CASE("the metrics show the backlog and its age", "[queue][counter]") {
    Ledger ledger;
    Origin origin(ledger.handler());
    Redis redis(durable());
    Proxy proxy(origin, writing_to({redis.node()}, likes_route() + events_route()));
    origin.hold();

    post_many(proxy, "/events", 1);
    post_many(proxy, likes, 1);

    for (const std::string kind : {"counter", "queue"}) {
        proxy.await_metric(labelled("levee_write_backlog", "kind", kind), 1);
        CHECK(eventually(
            [&] { return proxy.metric(labelled("levee_write_oldest_seconds", "kind", kind)) > 0; }));
    }
    origin.release();
    for (const std::string kind : {"counter", "queue"}) {
        proxy.await_metric(labelled("levee_write_backlog", "kind", kind), 0);
        proxy.await_metric(labelled("levee_write_oldest_seconds", "kind", kind), 0);
    }
}
