#include "kit/caching.hpp"
#include "kit/codecs.hpp"
#include "kit/files.hpp"
#include "kit/scenario.hpp"

// A miss may leave uncompressed rather than wait for a slow body, so codings are checked on hits.

using namespace kit;

namespace {

const std::string text = prose(5000);
const std::string compressions = "levee_compressions_total";

Response html(const Response& response) {
    return response.with("Content-Type", "text/html; charset=utf-8");
}

Field accepting(const std::string& codings) {
    return {"Accept-Encoding", codings};
}

}  // namespace

TEST_CASE("one fetch serves every coding, and each is made once", "[compression]") {
    const std::string body = prose(GENERATE(std::size_t{5000}, 2 * piece_size + 1));
    Origin origin(html(cacheable(body)).with("Vary", "Accept-Encoding"));
    Proxy proxy(origin);
    proxy.get("/");

    for (const std::string coding : {"gzip", "br", "zstd"}) {
        CAPTURE(coding, body.size());
        Responses responses = Crowd(proxy, 8, "/", {accepting(coding)}).collect();
        responses.push_back(proxy.get("/", {accepting(coding)}));
        CHECK(responses.bodies().size() == 1);
        CHECK(responses.back().header("Content-Encoding") == coding);
        CHECK(responses.back().body.size() < body.size());
        CHECK((decoded(responses.back()) == body));
    }
    CHECK(proxy.metric(compressions) == 3);
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a cold crowd that accepts different codings costs one fetch, for identity", "[compression]") {
    Origin origin(html(cacheable(text)).with("Vary", "Accept-Encoding"));
    Proxy proxy(origin, GENERATE("", "memory: {size: 0}"));
    const std::vector<std::string> lists{
        "gzip, deflate, br", "br,gzip", "gzip, br, zstd", "zstd", "gzip", ""};
    origin.hold();
    Crowd crowd;
    for (const std::string& list : lists) crowd.add(proxy, 1, "/", {accepting(list)});
    proxy.await_waiters(lists.size());

    origin.release();

    const Responses responses = crowd.collect();
    for (std::size_t i = 0; i < lists.size(); ++i) {
        CHECK(contains(lists[i], responses[i].header("Content-Encoding")));
        CHECK(decoded(responses[i]) == text);
    }
    CHECK(origin.fetches() == 1);
    CHECK(origin.last_request().header("Accept-Encoding") == "identity");
}

TEST_CASE("each client gets a coding that it accepts, and is told that it varies", "[compression][vary]") {
    Origin origin(html(cacheable(text)).with("Vary", "X-Theme"));
    Proxy proxy(origin);
    proxy.get("/");
    const auto coding_for = [&](const Fields& fields) {
        const Response response = proxy.get("/", fields);
        CHECK(decoded(response) == text);
        CHECK(response.header("Vary") == "X-Theme, Accept-Encoding");
        return response.header("Content-Encoding");
    };

    CHECK(coding_for({accepting("deflate"), accepting("GZIP")}) == "gzip");
    CHECK(coding_for({accepting("br;q=0.1, zstd;q=0.9")}) == "zstd");
    CHECK(coding_for({accepting("*, br;q=0, zstd;q=0")}) == "gzip");
    CHECK(coding_for({accepting("gzip;q=0")}).empty());
    CHECK(coding_for({accepting("deflate")}).empty());
    CHECK(coding_for({}).empty());
    CHECK(origin.fetches() == 1);
}

TEST_CASE("each variant has a compressed form of its own", "[compression][leaks]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(html(cacheable(exchange.request.header("Cookie") + text)).with("Vary", "Cookie"));
    });
    Proxy proxy(origin);

    for (const std::string user : {"id=1", "id=2", "id=1", "id=2"}) {
        CHECK(decoded(proxy.get("/", {{"Cookie", user}, accepting("gzip")})) == user + text);
    }
    CHECK(proxy.metric(compressions) == 2);
}

TEST_CASE("what one proxy compressed another takes from Redis, even with memory off",
          "[compression][fleet]") {
    const std::string body = prose(GENERATE(std::size_t{5000}, 2 * piece_size + 1));
    Origin origin(html(cacheable(body)));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, "memory: {size: 0}");
    fill(fleet[0], redis, "/");
    const std::size_t uncompressed = redis.entries().size();
    fleet[0].get("/", {accepting("zstd")});
    redis.await_entries(uncompressed + 1);

    for (Proxy& proxy : fleet) {
        const Response response = proxy.get("/", {accepting("zstd")});
        CHECK(response.header("Content-Encoding") == "zstd");
        CHECK((decoded(response) == body));
    }
    CHECK(fleet[0].metric(compressions) + fleet[1].metric(compressions) == 1);
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a compressed response has a weak ETag that validates, and no digest of other bytes",
          "[compression]") {
    Origin origin(html(cacheable(text)).with("ETag", "\"v1\"").with("Content-MD5", "of identity"));
    Proxy proxy(origin);
    Client client(proxy);
    CHECK(client.get("/").header("ETag") == "\"v1\"");

    const Response coded = client.get("/", {accepting("gzip")});
    const Response head = client.ask({"HEAD", "/", {accepting("gzip")}});
    const Response unchanged = client.get("/", {accepting("gzip"), {"If-None-Match", coded.header("ETag")}});

    CHECK_FALSE(coded.has("Content-MD5"));
    CHECK(head.header("Content-Encoding") == "gzip");
    CHECK(head.header("Content-Length") == std::to_string(coded.body.size()));
    CHECK(unchanged.status == 304);
    for (const Response& response : {coded, head, unchanged}) {
        CHECK(response.header("ETag") == "W/\"v1\"");
        CHECK(response.header("Vary") == "Accept-Encoding");
    }
}

TEST_CASE("a range is of the plain bytes, and never continues a compressed download",
          "[compression][ranges]") {
    const std::string validator = GENERATE("ETag", "Last-Modified");
    Origin origin(
        html(cacheable(text)).with("ETag", "\"v1\"").with("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT"));
    Proxy proxy(origin);
    proxy.get("/");
    const Response coded = proxy.get("/", {accepting("gzip")});

    const Response part = proxy.get("/", {accepting("gzip"), range(100, 10)});
    const Response resumed =
        proxy.get("/", {accepting("gzip"), range(100, 10), {"If-Range", coded.header(validator)}});

    CAPTURE(validator);
    CHECK(decoded(part) == text.substr(100, 10));
    CHECK(resumed.status == 200);
}

TEST_CASE("a compressed form outlives a 304 but not a new body", "[compression][revalidation]") {
    const std::string changed = prose(6000);
    Origin origin(in_turn({html(long_expired("", text)),
                           {304, marked("max-age=0").fields},
                           {304, marked("max-age=0").fields},
                           html(cacheable(changed))}));
    Proxy proxy(origin);
    proxy.get("/");

    for (int round = 0; round < 2; ++round) CHECK(decoded(proxy.get("/", {accepting("br")})) == text);
    CHECK(origin.last_request().header("If-None-Match") == "\"v1\"");
    CHECK(proxy.metric(compressions) == 1);

    for (int round = 0; round < 2; ++round) CHECK(decoded(proxy.get("/", {accepting("br")})) == changed);
}

TEST_CASE("what must not or need not be compressed is left as it is", "[compression]") {
    const std::map<std::string, Response> pages{
        {"/no-transform", html(marked("max-age=1000, no-transform", text))},
        {"/image", cacheable(text).with("Content-Type", "image/png")},
        {"/untyped", cacheable(text)},
        {"/tiny", html(cacheable("hello"))},
        {"/incompressible", html(cacheable(noise(5000)))},
        {"/coded", html(cacheable(text)).with("Content-Encoding", "deflate")},
        {"/turned-off", html(cacheable(text))},
    };
    Origin origin([&](Exchange& exchange) {
        exchange.respond(pages.at(exchange.request.target).with("ETag", "\"v1\""));
    });
    Proxy proxy(origin, "routes: [{path: /turned-off, compress: false}]");

    for (const auto& [target, page] : pages) {
        CAPTURE(target);
        proxy.get(target);
        const Response hit = proxy.get(target, {accepting("gzip, deflate")});
        CHECK(hit.verdict() == memory_hit);
        CHECK(hit.header("Content-Encoding") == page.header("Content-Encoding"));
        CHECK(hit.header("ETag") == "\"v1\"");
        CHECK((hit.body == page.body));
    }
}

TEST_CASE("a client's own no-transform is honoured too", "[compression]") {
    Origin origin(html(cacheable(text)));
    Proxy proxy(origin);
    proxy.get("/");

    CHECK_FALSE(
        proxy.get("/", {accepting("gzip"), {"Cache-Control", "no-transform"}}).has("Content-Encoding"));
}

TEST_CASE("what the origin compressed for one passed request is not stored for all", "[compression][vary]") {
    Origin origin([](Exchange& exchange) {
        const Response page =
            marked(exchange.number == 1 ? "no-store" : "max-age=1000").with("Vary", "Accept-Encoding");
        const bool coded = exchange.request.header("Accept-Encoding") == "br";
        exchange.respond(coded ? page.with("Content-Encoding", "br") : page);
    });
    Proxy proxy(origin);
    proxy.get("/");

    CHECK(proxy.get("/", {accepting("br")}).header("Content-Encoding") == "br");
    CHECK_FALSE(proxy.get("/").has("Content-Encoding"));
}

TEST_CASE("an unstorable page that the origin would have compressed is gzipped on the fly", "[compression]") {
    const std::string body = prose(GENERATE(std::size_t{5000}, mebibyte));
    const Response page =
        html(marked("private", body)).with("Vary", "Accept-Encoding").with("ETag", "\"v1\"");
    Origin origin(GENERATE(false, true) ? page.with("Transfer-Encoding", "chunked") : page);
    Proxy proxy(origin);
    Client client(proxy);

    const Response response = client.get("/", {accepting("gzip, deflate, br")});

    CHECK(origin.last_request().header("Accept-Encoding") == "identity");
    CHECK(response.header("Content-Encoding") == "gzip");
    CHECK(response.header("ETag") == "W/\"v1\"");
    CHECK(response.header("Vary") == "Accept-Encoding");
    CHECK((decoded(response) == body));
    CHECK(client.ask({"HEAD", "/head", {accepting("gzip")}}).status == 200);
    CHECK((decoded(client.ask({"GET", "/old", {accepting("gzip")}, "", "HTTP/1.0"})) == body));
}

TEST_CASE("an unstorable page is not gzipped unless origin, type and client all allow it", "[compression]") {
    const Response page = html(marked("private", text));
    const Field vary{"Vary", "Accept-Encoding"};
    const std::map<std::string, Response> pages{
        {"/no-vary", page},
        {"/no-transform", page.with(vary.name, vary.value).with("Cache-Control", "no-transform")},
        {"/image", Response{200, {vary, {"Content-Type", "image/png"}}, text}},
        {"/turned-off", page.with(vary.name, vary.value)},
        {"/refused", page.with(vary.name, vary.value)},
    };
    Origin origin([&](Exchange& exchange) { exchange.respond(pages.at(exchange.request.target)); });
    Proxy proxy(origin, "routes: [{path: /turned-off, compress: false}]");

    for (const auto& [target, ignored] : pages) {
        CAPTURE(target);
        const Response response =
            proxy.get(target, {accepting(target == "/refused" ? "br, gzip;q=0" : "gzip")});
        CHECK_FALSE(response.has("Content-Encoding"));
        CHECK((response.body == text));
    }
}

TEST_CASE("gzip on the fly holds no bytes back, and does not hide a broken body", "[compression]") {
    Gate hang_up;
    Origin origin([&](Exchange& exchange) {
        exchange.start(html(marked("private", text)).with("Vary", "Accept-Encoding"));
        exchange.wait(hang_up);
        exchange.close();
    });
    Proxy proxy(origin);
    Client client(proxy);
    client.send({.fields = {accepting("gzip")}});
    REQUIRE(client.receive_head().header("Content-Encoding") == "gzip");

    for (std::string bytes; gunzipped_so_far(bytes) != text;) {
        const std::string next = client.read_body(1);
        if (next.empty()) FAIL("the body ended early");
        bytes += next;
    }
    hang_up.open();

    client.read_body();
    CHECK_FALSE(client.body_complete());
}
