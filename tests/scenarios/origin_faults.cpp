#include <future>

#include "kit/scenario.hpp"

using namespace kit;

namespace {

void check_failed(const Response& response, int status, const std::string& cause) {
    CHECK(response.status == status);
    CHECK(response.detail() == cause);
    CHECK(contains(response.body, "origin"));
}

void drop_reused_connections(Exchange& exchange) {
    if (exchange.reuses_connection) return exchange.close();
    echo_target(exchange);
}

}  // namespace

TEST_CASE("an origin that is down gives 502 until it is back", "[origin]") {
    Origin origin(cacheable("hello"));
    origin.stop();
    Proxy proxy(origin);
    Client client(proxy);

    check_failed(client.get("/"), 502, "origin_unreachable");
    check_failed(client.ask({"POST"}), 502, "origin_unreachable");

    origin.start();
    CHECK(client.get("/").body == "hello");
}

TEST_CASE("an origin that hangs up without a response gives 502", "[origin]") {
    const auto hang_up = GENERATE(&Exchange::close, &Exchange::reset);
    Origin origin(hang_up);
    Proxy proxy(origin);

    check_failed(proxy.get("/"), 502, "origin_closed");
}

TEST_CASE("an origin that does not speak HTTP gives 502", "[origin]") {
    const std::vector<std::string> answers{
        "Hello there\r\n\r\n",
        "HTTP/1.1 two hundred\r\n\r\n",
        "HTTP/1.1 200 OK\r\nno colon\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    };
    Origin origin([&](Exchange& exchange) { exchange.write_raw(answers.at(exchange.number - 1)); });
    Proxy proxy(origin);

    for (const std::string& answer : answers) {
        INFO(answer);
        check_failed(proxy.get("/"), 502, "origin_bad_response");
    }
}

TEST_CASE("a silent origin gives 504", "[origin][deadlines]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "origin: {timeout: 300ms}");
    origin.hold();

    check_failed(proxy.get("/"), 504, "origin_timeout");
    check_failed(proxy.ask({"POST"}), 504, "origin_timeout");
}

TEST_CASE("a body that stalls breaks the transfer", "[origin][deadlines]") {
    Origin origin([](Exchange& exchange) { exchange.start(cacheable("half")); });
    Proxy proxy(origin, "origin: {timeout: 2s}");

    const Response response = proxy.get("/");

    CHECK(response.body == "half");
    CHECK_FALSE(response.complete);
}

TEST_CASE("a body that is cut short breaks every transfer and is not stored", "[origin]") {
    const Response half = GENERATE(cacheable("half"), cacheable("half").with("Content-Length", "1000000"));
    Gate cut;
    Origin origin([&](Exchange& exchange) {
        if (exchange.number > 1) return echo_target(exchange);
        exchange.start(half);
        exchange.wait(cut);
        exchange.close();
    });
    Redis redis;
    Proxy proxy(origin, {redis.node()});
    Crowd crowd(proxy, 5, "/whole");
    for (Client& client : crowd) client.receive_head();

    cut.open();

    for (Client& client : crowd) {
        client.read_body();
        CHECK_FALSE(client.body_complete());
    }
    CHECK(proxy.get("/whole").body == "/whole");
}

TEST_CASE("a GET is retried when the origin closes an idle connection under it", "[origin]") {
    Origin origin(drop_reused_connections);
    Proxy proxy(origin);

    CHECK(get_each(proxy, numbered("/", 5)).statuses() == Tally{{"200", 5}});
    CHECK(origin.fetches() > 5);
}

TEST_CASE("so it is when the origin says 408 as it does that, but only once", "[origin]") {
    Origin origin([](Exchange& exchange) {
        if (!exchange.reuses_connection && exchange.request.target != "/slow") return echo_target(exchange);
        exchange.respond(Response{.status = 408}.with("Connection", "close"));
        exchange.close();
    });
    Proxy proxy(origin, "workers: 1");

    CHECK(get_each(proxy, numbered("/", 3)).statuses() == Tally{{"200", 3}});
    CHECK(proxy.get("/slow").status == 408);
    CHECK(origin.fetches() == 7);
}

TEST_CASE("a POST that the origin has read is never sent again", "[origin]") {
    Origin origin(drop_reused_connections);
    Proxy proxy(origin);
    Client client(proxy);
    const Request order{.method = "POST", .body = "one pizza"};
    REQUIRE(client.ask(order).status == 200);

    check_failed(client.ask(order), 502, "origin_closed");
    CHECK(origin.fetches() == 2);
}

TEST_CASE("bytes after a response are not taken for the next one", "[origin]") {
    Origin origin([](Exchange& exchange) {
        const std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n";
        exchange.write_raw(head + "right" + head + "wrong");
    });
    Proxy proxy(origin);

    CHECK(get_each(proxy, numbered("/", 5)).bodies() == Tally{{"right", 5}});
}

TEST_CASE("nor are bytes that come while the connection is idle", "[origin]") {
    Gate idle;
    std::promise<void> written;
    Origin origin([&](Exchange& exchange) {
        exchange.respond(cacheable(exchange.request.target));
        if (exchange.request.target != "/second") return;
        exchange.wait(idle);
        exchange.write_raw("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray");
        written.set_value();
    });
    Proxy proxy(origin, "workers: 1");
    Client client(proxy);
    client.get("/first");
    client.get("/second");

    idle.open();
    written.get_future().wait();

    CHECK(client.get("/third").body == "/third");
}

TEST_CASE("a dead origin server is passed over for a live one", "[origin]") {
    Origin live(cacheable());
    Origin dead(cacheable());
    dead.stop();
    Proxy proxy(live, "origin: {urls: [" + dead.url() + ", " + live.url() + "]}");

    CHECK(get_each(proxy, numbered("/", 10)).statuses() == Tally{{"200", 10}});
}

TEST_CASE("fills beyond the origin limit wait their turn", "[origin][limit]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "origin: {max_concurrent: 3, queue_timeout: 1m}");
    origin.hold();
    Crowd crowd;
    for (const std::string& target : numbered("/", 20)) crowd.add(proxy, 1, target);
    origin.await_fetches(3);
    proxy.await_metric("levee_origin_queued", 17);

    origin.release();

    CHECK(crowd.collect().verdicts() == Tally{{stored, 20}});
    CHECK(origin.peak_concurrency() == 3);
}

TEST_CASE("a fill that finds the queue full or waits too long gets 503", "[origin][limit]") {
    const std::string queue = GENERATE("max_queued: 0, queue_timeout: 1m", "queue_timeout: 200ms");
    Origin origin(echo_target);
    Proxy proxy(origin, "origin: {max_concurrent: 1, " + queue + "}");
    origin.hold();
    Crowd admitted(proxy, 1, "/admitted");
    origin.await_fetches(1);

    check_failed(proxy.get("/excess"), 503, "origin_busy");

    origin.release();
    CHECK(admitted.collect().verdicts() == Tally{{stored, 1}});
    CHECK(proxy.get("/excess").verdict() == stored);
}

TEST_CASE("hits and passed requests go on while fills are at the limit", "[origin][limit]") {
    Gate never;
    Origin origin([&](Exchange& exchange) {
        if (exchange.request.target == "/stuck") exchange.wait(never);
        echo_target(exchange);
    });
    Proxy proxy(origin, "{origin: {max_concurrent: 1, max_queued: 0}, clients: {drain_timeout: 0s}}");
    proxy.get("/cached");
    const Crowd stuck(proxy, 1, "/stuck");
    origin.await_fetches(2);

    CHECK(proxy.get("/cached").verdict() == memory_hit);
    CHECK(proxy.ask({"POST", "/form"}).status == 200);
}

TEST_CASE("a fill counts against the limit only until its head arrives", "[origin][limit]") {
    Gate rest;
    Origin origin([&](Exchange& exchange) {
        exchange.start(cacheable("first"));
        if (exchange.request.target == "/download") exchange.wait(rest);
        exchange.finish();
    });
    Proxy proxy(origin, "origin: {max_concurrent: 1, max_queued: 0}");
    Client downloader(proxy);
    downloader.send({.target = "/download"});
    downloader.receive_head();

    CHECK(proxy.get("/page").verdict() == stored);
    rest.open();
}
