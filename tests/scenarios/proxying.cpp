#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

void echo_body(Exchange& exchange) {
    exchange.respond(marked("no-store", exchange.request.body));
}

}  // namespace

TEST_CASE("the origin learns the Host and who is asking", "[proxying]") {
    Origin origin(cacheable().with("X-Custom", "back"));
    Proxy proxy(origin);

    const std::string method = GENERATE("GET", "POST");
    const Response response = proxy.ask({method, "/a%20b?c=d", {{"X-Custom", "forth"}}});

    const Request request = origin.last_request();
    CHECK(request.target == "/a%20b?c=d");
    CHECK(request.header("Host") == site);
    CHECK(request.header("X-Custom") == "forth");
    CHECK(request.header("X-Forwarded-For") == "127.0.0.1");
    CHECK(request.header("X-Forwarded-Proto") == "http");
    CHECK(request.header("Via") == "1.1 levee");
    CHECK(response.header("Via") == "1.1 levee");
    CHECK(response.header("X-Custom") == "back");
    CHECK(response.has("Date"));
}

TEST_CASE("hop-by-hop fields stop at the proxy in both directions", "[proxying]") {
    const Fields hop_by_hop{{"Connection", "X-Hop"}, {"X-Hop", "1"}, {"Keep-Alive", "timeout=77"}};
    Response answer = cacheable();
    answer.fields.insert(answer.fields.end(), hop_by_hop.begin(), hop_by_hop.end());
    Origin origin(answer);
    Proxy proxy(origin);

    for (const char* method : {"GET", "GET", "POST"}) {
        const Response response = proxy.ask({method, "/", hop_by_hop});
        for (const Field& field : hop_by_hop) {
            CAPTURE(method, field.name);
            CHECK(origin.last_request().header(field.name) != field.value);
            CHECK(response.header(field.name) != field.value);
        }
    }
}

TEST_CASE("any other method is passed on with its body and never cached", "[proxying]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    Client client(proxy);

    for (const std::string method : {"POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "BREW"}) {
        CHECK(client.ask({.method = method, .body = "payload"}).verdict() == "fwd=method");
        CHECK(origin.last_request().method == method);
        CHECK(origin.last_request().body == "payload");
    }
    CHECK(client.get("/").verdict() == stored);
}

TEST_CASE("Max-Forwards counts down on OPTIONS and TRACE, and ends them at zero", "[proxying]") {
    Origin origin(marked("no-store"));
    Proxy proxy(origin);
    const auto forwarded = [&](const std::string& method, const std::string& count) {
        proxy.ask({method, "/", {{"Max-Forwards", count}}});
        return origin.last_request().header("Max-Forwards");
    };

    CHECK(proxy.ask({"OPTIONS", "*", {{"Max-Forwards", "0"}}}).status == 200);
    CHECK(proxy.ask({"TRACE", "/", {{"Max-Forwards", "0"}}}).status == 501);
    CHECK(origin.fetches() == 0);
    CHECK(forwarded("OPTIONS", "1") == "0");
    CHECK(forwarded("TRACE", "10") == "9");
    CHECK(forwarded("DELETE", "0") == "0");
}

TEST_CASE("bytes that a client sends during its last response do not cut that short", "[proxying]") {
    const std::string body = noise(beyond_buffers);
    Origin origin(marked("no-store", body));
    Proxy proxy(origin);
    Client client(proxy);
    client.send(GENERATE(Request{"POST", "/", {{"Connection", "close"}}, "form"},
                         Request{"POST", "/", {}, "form", "HTTP/1.0"}));
    client.receive_head();

    client.send_raw("\r\n");

    CHECK((client.read_body() == body));
    CHECK(client.sees_close());
    CHECK_FALSE(client.socket().was_reset());
}

TEST_CASE("connections are kept alive on both sides", "[proxying]") {
    Origin origin(echo_target);
    Proxy proxy(origin);

    CHECK(get_each(proxy, numbered("/", 50)).verdicts() == Tally{{stored, 50}});
    CHECK(origin.connections() <= 4);
}

TEST_CASE("a client that says Connection: close gets its response and a close", "[proxying]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin);

    for (const std::string& verdict : {stored, memory_hit}) {
        Client client(proxy);
        const Response response = client.get("/", {{"Connection", "close"}});
        CHECK(response.verdict() == verdict);
        CHECK(response.body == "hello");
        CHECK(client.sees_close());
    }
}

TEST_CASE("pipelined requests are answered in order, hits behind misses", "[proxying]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    Client client(proxy);
    client.get("/hit");
    const std::vector<Request> requests{
        {"GET", "/miss"}, {"GET", "/hit"}, {"POST", "/form", {}, "a=b"}, {"HEAD", "/hit"}, {"GET", "/last"}};

    origin.hold();
    for (const Request& request : requests) client.send(request);
    proxy.await_waiters(1);
    origin.release();

    for (const Request& request : requests) {
        CHECK(client.receive().body == (request.method == "HEAD" ? "" : request.target));
    }
}

TEST_CASE("a request may arrive a byte at a time", "[proxying]") {
    Origin origin(echo_body);
    Proxy proxy(origin);
    Client client(proxy);

    const std::string request =
        "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
        "3;note=x\r\nabc\r\n2\r\nde\r\n0\r\nX-Trailer: 1\r\n\r\n";
    for (const char byte : request) client.send_raw({&byte, 1});

    CHECK(client.receive().body == "abcde");
    CHECK(client.get("/next").status == 200);
}

TEST_CASE("a client that has finished sending still gets its response", "[proxying]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin);
    Client client(proxy);

    client.send({});
    client.socket().finish_writing();

    CHECK(client.receive().body == "hello");
}

TEST_CASE("a client's end is noticed when it comes together with a request", "[proxying]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin, "clients: {idle_timeout: 1h}");
    Client client(proxy);
    client.get("/");

    proxy.process().freeze();
    client.send({});
    client.socket().finish_writing();
    proxy.process().resume();

    CHECK(client.receive().body == "hello");
    CHECK(client.sees_close());
}

TEST_CASE("an HTTP/1.0 client needs no Host and gets no chunks", "[proxying]") {
    Origin origin(marked("no-store", "hello").with("Transfer-Encoding", "chunked"));
    Proxy proxy(origin);
    Client client(proxy);

    client.send_raw("GET / HTTP/1.0\r\n\r\n");
    const Response response = client.receive();

    CHECK(response.body == "hello");
    CHECK_FALSE(response.has("Transfer-Encoding"));
    CHECK(client.sees_close());
    CHECK(origin.last_request().has("Host"));
}

TEST_CASE("an HTTP/1.0 client may ask for keep-alive", "[proxying]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    Client client(proxy);
    const Request request{.fields = {{"Connection", "keep-alive"}}, .version = "HTTP/1.0"};

    CHECK(client.ask(request).header("Connection") == "keep-alive");
    CHECK(client.ask(request).header("Connection") == "keep-alive");
}

TEST_CASE("a large upload arrives whole in either framing", "[proxying]") {
    Origin origin(echo_body);
    Proxy proxy(origin);
    const std::string upload = noise(3'000'000);
    const std::string chunks = chunk(upload.substr(0, 70'000)) + chunk(upload.substr(70'000)) + chunk("");

    CHECK((proxy.ask({"PUT", "/", {}, upload}).body == upload));
    CHECK((proxy.ask({"PUT", "/", {{"Transfer-Encoding", "chunked"}}, chunks}).body == upload));
}

TEST_CASE("the proxy itself invites the body of a request that expects it", "[proxying]") {
    Origin origin(echo_body);
    Proxy proxy(origin);
    Client client(proxy);

    client.send({"POST", "/", {{"Expect", "100-continue"}, {"Content-Length", "5"}}});
    REQUIRE(client.receive_head().status == 100);
    client.send_raw("hello");
    const Response response = client.receive();

    CHECK(response.body == "hello");
    CHECK(response.interim.empty());
}

TEST_CASE("a client need not wait for the invitation that it expects", "[proxying]") {
    Origin origin(echo_body);
    Proxy proxy(origin);
    Client client(proxy);

    for (const std::string body : {"first", "second"}) {
        const Response response = client.ask({"POST", "/", {{"Expect", "100-continue"}}, body});
        CHECK(response.status == 200);
        CHECK(response.body == body);
    }
}

TEST_CASE("an interim response is relayed before the final one exists", "[proxying]") {
    Gate final_response;
    Origin origin([&](Exchange& exchange) {
        exchange.respond(Response{.status = 103}.with("Link", "</a.css>; rel=preload"));
        exchange.wait(final_response);
        exchange.respond(cacheable("hello"));
    });
    Proxy proxy(origin);
    Client client(proxy);

    client.send({.method = GENERATE("GET", "POST")});
    const Response hint = client.receive_head();
    final_response.open();

    CHECK(hint.status == 103);
    CHECK(hint.header("Link") == "</a.css>; rel=preload");
    CHECK(client.receive().body == "hello");
}

TEST_CASE("a response that is not stored streams as it arrives", "[proxying]") {
    Gate rest;
    Origin origin([&](Exchange& exchange) {
        exchange.start(marked("no-store", "first"));
        exchange.wait(rest);
        exchange.send("second");
        exchange.finish();
    });
    Proxy proxy(origin);
    Client client(proxy);

    client.send({.method = GENERATE("GET", "POST")});
    client.receive_head();
    CHECK(client.read_body(5) == "first");
    rest.open();

    CHECK(client.read_body() == "second");
    CHECK(client.body_complete());
}

TEST_CASE("a body that ends with the origin's connection is framed anew", "[proxying]") {
    Origin origin([](Exchange& exchange) {
        exchange.write_raw("HTTP/1.0 200 OK\r\n\r\nhello");
        exchange.close();
    });
    Proxy proxy(origin);

    CHECK(get_each(proxy, {"/a", "/b"}).bodies() == Tally{{"hello", 2}});
}

TEST_CASE("responses without a body leave the connections usable", "[proxying]") {
    Origin origin([](Exchange& exchange) {
        const int status = std::stoi(exchange.request.target.substr(1));
        exchange.respond({.status = status, .body = status == 200 ? "hello" : ""});
    });
    Proxy proxy(origin, "routes: [{path: /*, bypass: true}]");
    Client client(proxy);

    CHECK(client.get("/204").status == 204);
    CHECK(client.get("/304", {{"If-None-Match", "\"v1\""}}).status == 304);
    CHECK(client.ask({"HEAD", "/200"}).header("Content-Length") == "5");
    CHECK(client.get("/200").body == "hello");
}
