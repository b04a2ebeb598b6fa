#include <array>
#include <atomic>
#include <future>

#include "kit/caching.hpp"
#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const Request handshake{.fields = {{"Connection", "keep-alive, Upgrade"},
                                   {"Upgrade", "websocket"},
                                   {"Sec-WebSocket-Key", "question"}}};
const Response switching{
    101, {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}, {"Sec-WebSocket-Accept", "answer"}}};

/// Switches, greets, echoes until the client has finished, and takes its leave. Other requests get a page.
void chat(Exchange& exchange) {
    if (!exchange.request.has("Upgrade")) return echo_target(exchange);
    exchange.write_raw(serialize({"HTTP/1.1 101 Switching Protocols", switching.fields}) + "hi");
    for (std::string bytes; !(bytes = exchange.socket().read_some()).empty();) exchange.write_raw(bytes);
    exchange.write_raw("bye");
    exchange.close();
}

Client open_chat(const Proxy& proxy) {
    Client client(proxy);
    REQUIRE(client.ask(handshake).status == 101);
    REQUIRE(client.socket().read(2) == "hi");
    return client;
}

Response event_stream() {
    return cacheable("")
        .with("Content-Type", "text/event-stream; charset=utf-8")
        .with("Vary", "Accept-Encoding");
}

const std::string event = "data: news\n\n";

}  // namespace

TEST_CASE("a WebSocket opens on a URL whose plain GET is cached, and echoes both ways", "[streams]") {
    Origin origin(chat);
    Proxy proxy(origin);
    Client client(proxy);
    client.get("/");

    const Response response = client.ask(handshake);

    REQUIRE(response.status == 101);
    CHECK(response.header("Upgrade") == "websocket");
    CHECK(response.header("Connection") == "Upgrade");
    CHECK(response.header("Sec-WebSocket-Accept") == "answer");
    CHECK(origin.last_request().header("Connection") == "Upgrade");
    CHECK(origin.last_request().header("Sec-WebSocket-Key") == "question");
    client.send_raw("ping");
    CHECK(client.socket().read(6) == "hiping");
    CHECK(proxy.get("/").verdict() == memory_hit);
}

TEST_CASE("a tunnel carries much in both directions at once, and each side's end", "[streams]") {
    Origin origin(chat);
    Proxy proxy(origin);
    Client client = open_chat(proxy);
    const std::string bytes = noise(beyond_buffers);
    auto heard = std::async(std::launch::async, [&] { return client.socket().read(unlimited); });

    client.send_raw(bytes);
    client.socket().finish_writing();

    CHECK((heard.get() == bytes + "bye"));
}

TEST_CASE("bytes that a client sends ahead of the 101 go through the tunnel", "[streams]") {
    Origin origin(chat);
    Proxy proxy(origin);
    Client client(proxy);

    client.send_raw(serialize({"GET / HTTP/1.1\r\nHost: a", handshake.fields}) + "early");

    REQUIRE(client.receive().status == 101);
    CHECK(client.socket().read(7) == "hiearly");
}

TEST_CASE("a tunnel is given up when either end goes away", "[streams]") {
    Origin origin(chat);
    Proxy proxy(origin);
    Client stayer = open_chat(proxy);

    open_chat(proxy);
    open_chat(proxy).socket().reset_on_close();
    proxy.await_metric("levee_origin_passed", 1);

    origin.stop();
    CHECK(std::string("bye").starts_with(stayer.socket().read(unlimited)));
}

TEST_CASE("an upgrade that the origin declines opens no tunnel and stores nothing", "[streams]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "routes: [{path: /next, request_headers: {remove: [X-Admin]}}]");
    Client client(proxy);

    CHECK(client.ask(handshake).body == "hello");
    CHECK(client.get("/next", {{"X-Admin", "1"}}).verdict() == stored);

    CHECK_FALSE(origin.last_request().has("X-Admin"));
    CHECK_FALSE(is_cached(proxy, "/"));
}

TEST_CASE("an offer of h2c neither opens a tunnel past the routes nor spoils a hit", "[streams]") {
    Origin origin(chat);
    Proxy proxy(origin);
    const Fields offer{
        {"Connection", "Upgrade, HTTP2-Settings"}, {"Upgrade", "h2c"}, {"HTTP2-Settings", "AA"}};

    CHECK(proxy.get("/", offer).verdict() == stored);
    CHECK(proxy.get("/", offer).verdict() == memory_hit);
}

TEST_CASE("a 101 that nobody asked for is an error", "[streams]") {
    Origin origin(switching);
    Proxy proxy(origin);

    CHECK(proxy.ask({GENERATE("GET", "POST")}).status == 502);
}

TEST_CASE("a 101 opens a tunnel only for a protocol that was offered", "[streams]") {
    const auto [protocol, status] =
        GENERATE(table<std::string, int>({{"", 502}, {"h2c", 502}, {"WebSocket", 101}, {"chat/2", 101}}));
    Origin origin(Response{101, {{"Connection", "Upgrade"}, {"Upgrade", protocol}}});
    Proxy proxy(origin);

    CHECK(proxy.get("/", {{"Connection", "Upgrade"}, {"Upgrade", "chat, websocket"}}).status == status);
}

TEST_CASE("each event reaches each client at once, though they accept gzip", "[streams]") {
    std::array<Gate, 2> turns;
    Origin origin([&](Exchange& exchange) {
        exchange.start(event_stream());
        for (Gate& turn : turns) {
            exchange.wait(turn);
            exchange.send(event);
        }
        exchange.socket().read_some();
    });
    Proxy proxy(origin);
    origin.hold();
    Crowd crowd(proxy, 2, "/", {{"Accept-Encoding", "gzip"}});
    proxy.await_waiters(2);
    origin.release();
    for (Client& client : crowd) CHECK_FALSE(client.receive_head().has("Content-Encoding"));

    for (Gate& turn : turns) {
        turn.open();
        for (Client& client : crowd) CHECK(client.read_body(event.size()) == event);
    }
    CHECK(origin.fetches() == 2);
}

TEST_CASE("the origin learns that the client of a silent event stream has left", "[streams]") {
    std::atomic<std::size_t> ended = 0;
    Origin origin([&](Exchange& exchange) {
        exchange.start(event_stream());
        if (exchange.socket().read_some().empty()) ++ended;
    });
    Proxy proxy(origin);
    {
        Crowd crowd(proxy, 3, "/");
        for (Client& client : crowd) client.receive_head();
    }

    CHECK(eventually([&] { return ended == 3; }));
    proxy.await_metric("levee_origin_passed", 0);
    proxy.await_metric("levee_connections", 0);
}

TEST_CASE("streams may be silent for longer than the other timeouts", "[streams][deadlines]") {
    Gate later;
    Origin origin([&](Exchange& exchange) {
        if (exchange.request.has("Upgrade")) return chat(exchange);
        if (exchange.request.target == "/events") exchange.start(event_stream());
        exchange.wait(later);
        exchange.send(event);
        exchange.socket().read_some();
    });
    Proxy proxy(origin, "{origin: {timeout: 3s}, clients: {timeout: 2s, idle_timeout: 2s}}");
    Client talker = open_chat(proxy);
    Client listener(proxy);
    listener.send({.target = "/events"});
    listener.receive_head();

    // This began later, so its timeout shows that theirs would have passed.
    REQUIRE(proxy.get("/silent").status == 504);

    later.open();
    talker.send_raw("ping");
    CHECK(talker.socket().read(4) == "ping");
    CHECK(listener.read_body(event.size()) == event);
}

TEST_CASE("streams end after stream_timeout of silence", "[streams][deadlines]") {
    Origin origin([](Exchange& exchange) {
        exchange.start(exchange.request.has("Upgrade") ? switching : event_stream());
        exchange.socket().read_some();
    });
    Proxy proxy(origin, "origin: {stream_timeout: 1s}");
    Client talker(proxy);
    REQUIRE(talker.ask(handshake).status == 101);

    CHECK_FALSE(proxy.get("/").complete);
    CHECK(talker.sees_close());
}

TEST_CASE("clients beyond max_connections wait until others leave", "[streams][limit]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "{clients: {max_connections: 2}, workers: " + std::string(GENERATE("1", "2")) + "}");
    proxy.await_metric("levee_connections", 0);
    std::vector<Client> admitted;
    while (admitted.size() < 2) admitted.emplace_back(proxy).get("/");

    Crowd waiting(proxy, 10, "/waiting", {{"Connection", "close"}});

    // Round trips give the proxy every chance to accept more than it should.
    for (int round = 0; round < 20; ++round) admitted.front().get("/");
    CHECK(origin.fetches() == 1);
    admitted.clear();
    CHECK(waiting.collect().bodies() == Tally{{"hello", 10}});
}
