#include "kit/http2.hpp"

#include <csignal>

#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;
using http2::Error;
using http2::frame;
using http2::Id;
using http2::Type;
using Body = http2::Client::Body;

namespace {

constexpr std::size_t max_streams = 128;

/// Several times what a client may send at once, so that a slow proxy does not earn it back.
constexpr std::size_t flood_size = 5000;

/// A proxy in front of the origin, and a connection to it.
struct Rig {
    explicit Rig(const Origin& origin, const std::string& settings = "")
        : proxy(origin, certificate, settings) {}

    Certificate certificate;
    SecureProxy proxy;
    http2::Client client{proxy};
};

void echo_body(Exchange& exchange) {
    exchange.respond({.body = exchange.request.body});
}

std::string repeated(const std::string& bytes, std::size_t count) {
    std::string all;
    while (count-- > 0) all += bytes;
    return all;
}

}  // namespace

TEST_CASE("curl speaks HTTP/2 unless that is turned off", "[http2]") {
    Origin origin(cacheable());
    const Certificate certificate;
    const Arguments version{"--write-out", " by %{http_version}"};

    CHECK(SecureProxy(origin, certificate).curl("/", version).output == "hello by 2");
    CHECK(SecureProxy(origin, certificate, "", "http2: false").curl("/", version).output == "hello by 1.1");
}

TEST_CASE("h2load has 20,000 requests answered, 50 at a time on each connection", "[http2]") {
    Origin origin(cacheable(noise(1024)));
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);

    Process load("h2load", {"-n", "20000", "-c", "4", "-m", "50", proxy.url("/")});

    // Each report renews the kit's patience.
    for (int percent = 10; percent <= 100; percent += 10) load.await_log(std::to_string(percent) + "% done");
    CHECK(contains(load.await_log("requests: "), "20000 succeeded, 0 failed"));
    CHECK(contains(load.await_log("status codes: "), "20000 2xx"));
    CHECK(load.await_log("Application protocol: ") == "h2");
    CHECK(origin.fetches() == 1);
}

TEST_CASE("Node's http2 streams large bodies up and down at once", "[http2]") {
    Origin origin(echo_body);
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    const std::string script = R"js(
        const session = require('http2').connect(process.argv[1], {rejectUnauthorized: false, maxSessionMemory: 100});
        const isEchoed = async size => {
            const body = require('crypto').randomBytes(size);
            const stream = session.request({':method': 'POST', ':path': '/'}).end(body);
            return body.equals(await require('stream/consumers').buffer(stream));
        };
        Promise.all([1, 7e4, 3e5, 3e5, 1e6, 3e6].map(isEchoed))
            .then(results => console.log(results.join(' ')))
            .finally(() => session.close());
    )js";

    CHECK(run_program("node", {"--no-deprecation", "-e", script, proxy.url("/")}).output ==
          "true true true true true true\n");
}

TEST_CASE("a cold stampede over HTTP/2 costs one fetch", "[http2]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    origin.hold();
    Process load("h2load", {"-n", "200", "-c", "4", "-m", "50", proxy.url("/")});
    proxy.await_waiters(200);

    origin.release();

    CHECK(contains(load.await_log("status codes: "), "200 2xx"));
    CHECK(origin.fetches() == 1);
}

TEST_CASE("HTTP/2 serves hits, HEAD, 304 and ranges from one entry", "[http2]") {
    Origin origin(cacheable("0123456789").with("ETag", "\"v1\""));
    Rig rig(origin);

    CHECK(rig.client.get("/").verdict() == stored);
    CHECK(rig.client.get("/").verdict() == memory_hit);
    const Response head = rig.client.ask({.method = "HEAD"});
    CHECK(head.header("content-length") == "10");
    CHECK(head.body.empty());
    CHECK(rig.client.get("/", {{"if-none-match", "\"v1\""}}).status == 304);
    CHECK(rig.client.get("/", {{"range", "bytes=2-4"}}).body == "234");
    CHECK(origin.fetches() == 1);
}

TEST_CASE("the origin gets an HTTP/2 request with one Host, one Cookie and no hop's fields", "[http2]") {
    Origin origin(marked("no-store"));
    Rig rig(origin);

    rig.client.get("/", {{"cookie", "a=1"},
                         {"host", site},
                         {"cookie", "b=2"},
                         {"te", "trailers"},
                         {"proxy-authorization", "Basic eDp5"},
                         {"empty", ""},
                         {"x-real-ip", "192.0.2.7"},
                         {"note", "kept"}});

    CHECK(origin.last_request().header("Host") == site);
    CHECK(origin.last_request().header("Cookie") == "a=1; b=2");
    CHECK(origin.last_request().header("Note") == "kept");
    CHECK(origin.last_request().has("Empty"));
    for (const char* name : {"TE", "Proxy-Authorization", "X-Real-IP"})
        CHECK_FALSE(origin.last_request().has(name));
}

TEST_CASE("HTTP/2 requests are refused as HTTP/1 requests are, and the connection goes on", "[http2]") {
    Origin origin(cacheable());
    Rig rig(origin, "clients: {max_body_size: 1KiB}");
    http2::Client& client = rig.client;

    CHECK(client.get("/", {{"host", "other.test"}}).status == 400);
    CHECK(client.get("/a#b").status == 400);
    CHECK(client.get("/", {{"expect", "miracles"}}).status == 417);
    CHECK(client.get("/" + std::string(20'000, 'a')).status == 414);
    CHECK(client.get("/", Fields(7, {"large", std::string(10'000, 'a')})).status == 431);
    CHECK(client.get("/", Fields(300, {"many", "1"})).status == 431);
    CHECK(client.ask({"POST", "/", {{"content-length", "2000"}}, noise(2000)}).status == 413);
    CHECK(client.ask({.method = "POST", .body = noise(2000)}).status == 413);
    CHECK(origin.fetches() == 0);
    CHECK(client.get("/").body == "hello");
}

TEST_CASE("a malformed HTTP/2 request is a protocol error, and the origin never sees it", "[http2]") {
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate);
    const std::vector<Request> requests{{.target = "/ HTTP/1.1\r\nHost: other.test\r\n\r\nGET /"},
                                        {.method = "GET /other"},
                                        {.fields = {{"note", "a\r\nsmuggled: b"}}},
                                        {.fields = {{"smuggled: b\r\nnote", "a"}}},
                                        {.fields = {{"transfer-encoding", "chunked"}}},
                                        {.fields = {{"connection", "cookie"}}},
                                        {.method = "POST", .fields = {{"content-length", "5"}}}};

    for (const Request& request : requests) {
        http2::Client client(proxy);
        const Id id = client.open(request);
        // nghttp2 1.52 resets the stream; current versions end the connection.
        client.read_until([&] { return client[id].reset || client.goaway(); });
        CHECK((client.goaway() ? client.goaway()->error : client[id].reset) == Error::protocol);
    }
    CHECK(origin.fetches() == 0);
}

TEST_CASE("no field about a connection reaches an HTTP/2 client", "[http2]") {
    Origin origin([](Exchange& exchange) {
        exchange.start(marked("no-store").with("Connection", "keep-alive").with("Keep-Alive", "timeout=5"));
        exchange.finish();
    });
    Rig rig(origin);

    const Response response = rig.client.get("/");

    CHECK(response.body == "hello");
    for (const char* name : {"connection", "keep-alive", "transfer-encoding"})
        CHECK_FALSE(response.has(name));
}

TEST_CASE("an HTTP/2 client gets 100 Continue and the origin's early hints", "[http2]") {
    Origin origin([](Exchange& exchange) {
        exchange.write_raw("HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n");
        echo_body(exchange);
    });
    Rig rig(origin);
    const Id id = rig.client.open({"POST", "/", {{"expect", "100-continue"}}}, Body::follows);
    rig.client.read_until([&] { return !rig.client[id].response.interim.empty(); });

    rig.client.upload(id, "data");

    const Response response = rig.client.finish(id).response;
    REQUIRE(response.interim.size() == 2);
    CHECK(response.interim[0].status == 100);
    CHECK(response.interim[1].header("link") == "</a.css>");
    CHECK(response.body == "data");
    CHECK(origin.last_request().header("Content-Length") == "4");
}

TEST_CASE("a response that the origin breaks off resets its stream alone", "[http2]") {
    Gate seen;
    Origin origin([&](Exchange& exchange) {
        if (exchange.request.target != "/broken") return echo_target(exchange);
        exchange.start(marked("no-store", "half"));
        exchange.wait(seen);
        exchange.close();
    });
    Rig rig(origin);
    const Id id = rig.client.open({.target = "/broken"});
    rig.client.read_until([&] { return rig.client[id].response.body == "half"; });

    seen.open();

    CHECK(rig.client.finish(id).reset == Error::internal);
    CHECK(rig.client.get("/whole").body == "/whole");
}

TEST_CASE("a stream whose window is shut holds up no other", "[http2]") {
    const std::string body = noise(2 * mebibyte);
    Origin origin(marked(GENERATE("max-age=1000", "no-store"), body));
    Rig rig(origin);
    const Id slow = rig.client.open({});

    CHECK((rig.client.get("/").body == body));

    rig.client.read_until([&] { return rig.client[slow].response.body.size() == http2::initial_window; });
    rig.client.widen(slow, body.size());
    CHECK((rig.client.finish(slow).response.body == body));
}

TEST_CASE("an upload that the origin does not read holds up no other", "[http2]") {
    Gate never;
    Origin origin(
        [&](Exchange& exchange) {
            if (exchange.request.target == "/stuck") return exchange.wait(never);
            exchange.respond({.body = exchange.read_body()});
        },
        Origin::Bodies::left_to_handler);
    Rig rig(origin);
    const Id stuck = rig.client.open({"POST", "/stuck", {{"content-length", "1000000000"}}}, Body::follows);
    rig.client.upload(stuck, noise(mebibyte), 0);
    const std::string body = noise(2 * mebibyte);

    CHECK((rig.client.ask({.method = "POST", .body = body}).body == body));
    CHECK(rig.client[stuck].window <= mebibyte);
    origin.stop();
}

TEST_CASE("a stream that is not read, or not written, runs out of time", "[http2]") {
    Origin origin(cacheable(noise(100'000)));
    Rig rig(origin, "clients: {timeout: 1s}");

    const Id unread = rig.client.open({});
    const Id unwritten = rig.client.open({.method = "POST"}, Body::follows);

    CHECK(rig.client.finish(unread).reset == Error::cancel);
    CHECK(rig.client.finish(unwritten).response.status == 408);
    rig.client.read_until([&] { return rig.client[unwritten].reset.has_value(); });
    CHECK(rig.client[unwritten].reset == Error::none);
}

TEST_CASE("a stream that waits its turn behind another runs out of time only once that stalls", "[http2]") {
    const std::string body = noise(500'000);
    Origin origin(cacheable(body));
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, "clients: {timeout: 2s}");
    REQUIRE(proxy.curl("/", {"--output", "/dev/null"}).exit_code == 0);
    http2::Client client(proxy, false);
    const auto received = [&](Id id) { return client[id].response.body.size(); };
    const Id first = client.open({});
    client.read_until([&] { return received(first) == http2::initial_window; });
    const Id second = client.open({});
    client.widen(first, body.size());
    client.send_raw(frame(Type::priority, 0, second, http2::big_endian(first) + '\0'));
    // A later stream, whose own window is shut, shows when the time is up.
    const Id clock = client.open({});
    client.send_raw(frame(Type::settings, 0, 0, std::string{0, 4} + http2::big_endian(0)));
    client.widen(second, body.size());

    while (!client[clock].reset) {
        const std::size_t before = received(first) + received(second);
        client.widen(0, 1);
        client.read_until([&] { return received(first) + received(second) > before; });
    }

    CHECK_FALSE(client[second].reset.has_value());
    CHECK(client.finish(second).reset == Error::cancel);
}

TEST_CASE("an empty POST over HTTP/2 reaches the origin with a length", "[http2]") {
    Origin origin(marked("no-store"));
    Rig rig(origin);

    rig.client.ask({.method = "POST"});

    CHECK(origin.last_request().header("Content-Length") == "0");
}

TEST_CASE("a head that never ends closes its HTTP/2 connection", "[http2]") {
    Origin origin(cacheable());
    Rig rig(origin, "clients: {head_timeout: 3s}");

    rig.client.send_raw(frame(Type::headers, 0, 1));

    CHECK(rig.client.read_to_end().error == Error::protocol);
}

TEST_CASE("an idle HTTP/2 connection is closed in good order", "[http2]") {
    Origin origin(cacheable());
    Rig rig(origin, "clients: {idle_timeout: 200ms}");

    rig.client.send_raw(rig.client.await_ping());

    CHECK(rig.client.read_to_end().error == Error::none);
}

TEST_CASE("a cancelled stream counts against the limit until its handler has ended", "[http2]") {
    Origin origin(cacheable());
    Rig rig(origin);
    origin.hold();
    for (std::size_t i = 0; i < max_streams; ++i) rig.client.cancel(rig.client.open({}));

    CHECK(rig.client.finish(rig.client.open({})).reset == Error::refused);

    origin.release();
    rig.proxy.await_waiters(0);
    CHECK(rig.client.get("/").body == "hello");
}

TEST_CASE("one connection holds only so many large heads", "[http2]") {
    Origin origin(cacheable());
    Rig rig(origin);
    const Request large{.fields = Fields(6, {"large", std::string(10'000, 'a')})};
    origin.hold();
    const Id first = rig.client.open(large);
    for (int i = 0; i < 40; ++i) rig.client.open(large);

    CHECK(rig.client.finish(rig.client.open(large)).reset == Error::refused);

    origin.release();
    CHECK(rig.client.finish(first).response.body == "hello");
    CHECK(eventually([&] { return rig.client.ask(large).body == "hello"; }));
}

TEST_CASE("a flood of frames that serve no request ends the connection", "[http2]") {
    Origin origin(cacheable());
    Rig rig(origin);

    SECTION("PING") {
        rig.client.send_raw(repeated(frame(Type::ping, 0, 0, "12345678"), flood_size));
    }
    SECTION("SETTINGS") {
        rig.client.send_raw(repeated(frame(Type::settings, 0, 0), flood_size));
    }
    SECTION("CONTINUATION") {
        rig.client.send_raw(frame(Type::headers, 0, 1) +
                            repeated(frame(Type::continuation, 0, 1), flood_size));
    }
    SECTION("empty DATA") {
        const Id id = rig.client.open({.method = "POST"}, Body::follows);
        rig.client.send_raw(repeated(frame(Type::data, 0, id), flood_size));
    }
    SECTION("requests that are cancelled at once") {
        origin.hold();
        for (std::size_t i = 0; i < flood_size; ++i) rig.client.cancel(rig.client.open({}));
    }

    CHECK(rig.client.read_to_end().error == Error::calm);
    origin.release();
    CHECK(rig.proxy.curl("/").output == "hello");
}

TEST_CASE("draining fails no HTTP/2 request, not even one that crosses the GOAWAY", "[http2]") {
    Origin origin(echo_target);
    Rig rig(origin, "clients: {drain_timeout: 20s}");
    origin.hold();
    const Id early = rig.client.open({.target = "/early"});
    origin.await_fetches(1);

    rig.proxy.process().signal(SIGTERM);
    const std::string pong = rig.client.await_ping();
    const Id late = rig.client.open({.target = "/late"});
    rig.client.send_raw(pong);
    origin.release();

    const http2::Goaway goaway = rig.client.read_to_end();
    CHECK(goaway.error == Error::none);
    CHECK(goaway.last_stream == late);
    CHECK(rig.client[early].response.body == "/early");
    CHECK(rig.client[late].response.body == "/late");
    CHECK(rig.proxy.process().wait() == 0);
}
