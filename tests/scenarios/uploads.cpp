#include <filesystem>

#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const Field chunked{"Transfer-Encoding", "chunked"};
const Response too_large{.status = 413, .body = "too large"};

Request chunked_upload(const std::string& body) {
    return {"POST", "/", {chunked}, (body.empty() ? "" : chunk(body)) + chunk("")};
}

/// A chunked upload whose end is still to come.
Client begin_upload(const Proxy& proxy, const std::string& beginning) {
    Client client(proxy);
    client.send({"POST", "/", {chunked}, chunk(beginning)});
    return client;
}

void await_spooling(const Proxy& proxy) {
    REQUIRE(eventually([&] { return proxy.metric("levee_spool_bytes") > 0; }));
}

}  // namespace

TEST_CASE("an upload of any size and framing reaches the origin with its length", "[uploads]") {
    const bool in_chunks = GENERATE(false, true);
    Origin origin(Response{.status = 204});
    Proxy proxy(origin);
    Client client(proxy);

    for (const std::size_t size :
         std::vector<std::size_t>{0, 1, 65'536, 65'537, mebibyte, mebibyte + 1, 3 * mebibyte + 1}) {
        CAPTURE(size, in_chunks);
        const std::string body = noise(size);
        const Request sized{"POST", "/", {{"Content-Length", std::to_string(size)}}, body};

        CHECK(client.ask(in_chunks ? chunked_upload(body) : sized).status == 204);

        const Request received = origin.last_request();
        CHECK(received.header("Content-Length") == std::to_string(size));
        CHECK((received.body == body));
    }
    CHECK(origin.connections() == 1);
}

TEST_CASE("an upload that the origin is slow to take arrives whole, and the next request is found",
          "[uploads]") {
    const std::string body = noise(beyond_buffers);
    Origin origin(
        [&](Exchange& exchange) {
            std::string received;
            while (!exchange.body_complete()) {
                const std::string more = exchange.read_body(1000);
                if (more.empty()) break;
                received += more;
            }
            exchange.respond({.body = received == body ? "whole" : received.substr(0, 10)});
        },
        Origin::Bodies::left_to_handler);
    Proxy proxy(origin);
    Client client(proxy);

    client.send({"POST", "/", {}, body});
    client.send({"POST", "/", {}, "next"});

    CHECK(client.receive().body == "whole");
    CHECK(client.receive().body == "next");
}

TEST_CASE("chunk extensions and trailers stay behind, and the next request is found", "[uploads]") {
    Origin origin([](Exchange& exchange) { exchange.respond({.body = exchange.request.body}); });
    Proxy proxy(origin, GENERATE("", "cache: {stream_uploads: true}"));
    Client client(proxy);

    client.send({"POST", "/", {chunked}, "2;note=1\r\nhe\r\n3\r\nllo\r\n0\r\nX-Admin: 1\r\n\r\n"});
    client.send({"POST", "/", {}, "next"});

    CHECK(client.receive().body == "hello");
    CHECK(client.receive().body == "next");
    CHECK_FALSE(origin.requests().front().has("X-Admin"));
}

TEST_CASE("an upload is spooled without a trace, and its room is freed however it ends", "[uploads]") {
    const bool finishes = GENERATE(true, false);
    const Scratch spool;
    Origin origin(Response{.status = 204});
    Proxy proxy(origin, "clients: {spool_directory: " + spool.path() + "}");
    Client client = begin_upload(proxy, noise(3 * mebibyte));
    // The file has a name for a moment while its first mebibyte is written.
    REQUIRE(eventually([&] { return proxy.metric("levee_spool_bytes") > 2 * mebibyte; }));
    CHECK(std::filesystem::is_empty(spool.path()));

    if (finishes) client.send_raw(chunk(""));
    client.socket().finish_writing();

    CHECK(client.receive().status == (finishes ? 204 : 400));
    CHECK(origin.fetches() == (finishes ? 1 : 0));
    proxy.await_metric("levee_spool_bytes", 0);
}

TEST_CASE("the spool's limit refuses what can never fit with 413, and what cannot now with 503",
          "[uploads]") {
    Origin origin(Response{.status = 204});
    Proxy proxy(origin, "clients: {max_spool_size: 2MiB}");
    const std::string body = noise(3 * mebibyte / 2);

    CHECK(proxy.ask(chunked_upload(body + body)).status == 413);
    proxy.await_metric("levee_spool_bytes", 0);

    Client first = begin_upload(proxy, body);
    await_spooling(proxy);
    const Response second = proxy.ask(chunked_upload(body));
    CHECK(second.status == 503);
    CHECK(second.detail() == "spool_full");
    CHECK(proxy.ask(chunked_upload("short")).status == 204);
    CHECK(proxy.ask({"POST", "/", {}, body + body}).status == 204);

    first.send_raw(chunk(""));
    CHECK(first.receive().status == 204);
    CHECK((origin.last_request().body == body));
    CHECK(origin.fetches() == 3);
}

TEST_CASE("a spool directory that is gone refuses only the uploads that need it", "[uploads]") {
    const Scratch spool;
    Origin origin(Response{.status = 204});
    Proxy proxy(origin, "clients: {spool_directory: " + spool.path() + "}");

    std::filesystem::remove(spool.path());
    CHECK(proxy.ask(chunked_upload(noise(2 * mebibyte))).status == 503);
    CHECK(proxy.ask(chunked_upload("short")).status == 204);

    std::filesystem::create_directory(spool.path());
    CHECK(proxy.ask(chunked_upload(noise(2 * mebibyte))).status == 204);
}

TEST_CASE("a long or streamed upload flows to the origin while its answer flows back", "[uploads]") {
    const bool in_chunks = GENERATE(false, true);
    const std::string half = noise(50'000);
    Origin origin(
        [&](Exchange& exchange) {
            exchange.start({.body = exchange.read_body(half.size())});
            exchange.send(exchange.read_body());
            exchange.finish();
        },
        Origin::Bodies::left_to_handler);
    Proxy proxy(origin, in_chunks ? "cache: {stream_uploads: true}" : "");
    const Field framing = in_chunks ? chunked : Field{"Content-Length", std::to_string(2 * half.size())};
    Client client(proxy);

    client.send({"POST", "/", {framing}, in_chunks ? chunk(half) : half});
    client.receive_head();
    CHECK((client.read_body(half.size()) == half));
    client.send_raw(in_chunks ? chunk(half) + chunk("") : half);

    CHECK((client.read_body() == half));
    CHECK(client.body_complete());
    CHECK(origin.last_request().header(framing.name) == framing.value);
}

TEST_CASE("a streamed upload that breaks off or grows too large never looks whole", "[uploads]") {
    const auto [rest, status] = GENERATE(
        table<std::string, int>({{"", 400}, {"no size\r\n", 400}, {chunk(noise(2000)) + chunk(""), 413}}));
    Origin origin(Response{.status = 204});
    Proxy proxy(origin, "{cache: {stream_uploads: true}, clients: {max_body_size: 1KiB}}");
    Client client = begin_upload(proxy, "hello");
    proxy.await_metric("levee_origin_passed", 1);

    client.send_raw(rest);
    client.socket().finish_writing();

    CHECK(client.receive().status == status);
    CHECK(origin.fetches() == 0);
}

TEST_CASE("an origin's early answer reaches a client that is still uploading", "[uploads]") {
    const std::size_t sent = GENERATE(std::size_t{1000}, beyond_buffers);
    const bool hangs_up = GENERATE(true, false);
    CAPTURE(sent, hangs_up);
    Gate never;
    Origin origin(
        [&](Exchange& exchange) {
            exchange.respond(too_large);
            if (!hangs_up) exchange.wait(never);
        },
        Origin::Bodies::left_to_handler);
    Proxy proxy(origin);
    Client client(proxy);

    const Response response =
        client.ask({"PUT", "/", {{"Content-Length", "100000000"}}, std::string(sent, 'x')});

    CHECK(response.status == 413);
    CHECK(response.body == too_large.body);
    CHECK(client.sees_close());
    CHECK(origin.fetches() == 1);
}

TEST_CASE("an answer that a reset cuts short during an upload does not look whole", "[uploads]") {
    Origin origin(
        [](Exchange& exchange) {
            exchange.write_raw("HTTP/1.1 200 OK\r\n\r\nthe first half");
            exchange.read_body(1'000'000);
            exchange.reset();
        },
        Origin::Bodies::left_to_handler);
    Proxy proxy(origin);
    Client client(proxy);

    const Response response =
        client.ask({"PUT", "/", {{"Content-Length", "100000000"}}, std::string(beyond_buffers, 'x')});

    CHECK(response.status == 200);
    CHECK_FALSE(response.complete);
}

TEST_CASE("a connection that stays open after an early answer takes another upload", "[uploads]") {
    Gate never;
    Origin origin(
        [&](Exchange& exchange) {
            if (exchange.number > 1) return void(exchange.respond({.body = exchange.read_body()}));
            exchange.respond(too_large);
            exchange.wait(never);
        },
        Origin::Bodies::left_to_handler);
    Proxy proxy(origin);
    Client client(proxy);
    const Response refusal = client.ask(chunked_upload(std::string(beyond_buffers, 'x')));
    REQUIRE(refusal.status == 413);
    REQUIRE_FALSE(refusal.has("Connection"));

    const std::string body = noise(200'000);
    const Response response = client.ask({"POST", "/", {}, body});

    CHECK(response.status == 200);
    CHECK((response.body == body));
}
