#include <atomic>

#include "kit/scenario.hpp"

using namespace kit;

namespace {

/// The next response must refuse the request for this flaw, say why, and end the connection.
void check_refused(Client& client, int status, const std::string& flaw) {
    CAPTURE(flaw);
    const Response response = client.receive();
    CHECK(response.status == status);
    CHECK(response.detail() == flaw);
    CHECK_FALSE(response.body.empty());
    CHECK(client.sees_close());
}

void check_refuses(const Proxy& proxy, const std::string& bytes, int status, const std::string& flaw) {
    INFO(bytes.substr(0, 200));
    Client client(proxy);
    client.send_raw(bytes);
    check_refused(client, status, flaw);
}

const std::string get = "GET / HTTP/1.1\r\nHost: a\r\n";
const std::string post = "POST / HTTP/1.1\r\nHost: a\r\n";
const std::string chunked = "Transfer-Encoding: chunked\r\n";

}  // namespace

TEST_CASE("an ill-formed head is refused with its cause", "[refusals]") {
    Origin origin(cacheable());
    Proxy proxy(origin);

    check_refuses(proxy, "GET\r\n\r\n", 400, "bad_start_line");
    check_refuses(proxy, "GET / HTTP/1.1\nHost: a\n\n", 400, "bad_line_ending");
    check_refuses(proxy, get + "Name : value\r\n\r\n", 400, "bad_field");
    check_refuses(proxy, get + "Name: one\r\n two\r\n\r\n", 400, "folded_field");
    check_refuses(proxy, "GET nowhere HTTP/1.1\r\nHost: a\r\n\r\n", 400, "bad_target");
    check_refuses(proxy, "GET / HTTP/1.1\r\n\r\n", 400, "bad_host");
    check_refuses(proxy, get + "Host: b\r\n\r\n", 400, "bad_host");
    check_refuses(proxy, "GET / HTTP/3.0\r\nHost: a\r\n\r\n", 505, "unsupported_version");
    check_refuses(proxy, get + "Expect: miracles\r\n\r\n", 417, "unsupported_expectation");

    CHECK(origin.fetches() == 0);
}

TEST_CASE("nothing after bad or ambiguous framing reaches the origin", "[refusals]") {
    Origin origin(cacheable());
    Proxy proxy(origin);
    const std::string rest = "\r\n0\r\n\r\n" + get + "\r\n";

    check_refuses(proxy, post + "Content-Length: +5\r\n" + rest, 400, "bad_content_length");
    check_refuses(proxy, post + "Content-Length: 5\r\nContent-Length: 6\r\n" + rest, 400,
                  "bad_content_length");
    check_refuses(proxy, post + "Content-Length: 5\r\n" + chunked + rest, 400, "ambiguous_length");
    check_refuses(proxy, post + "Transfer-Encoding: xchunked\r\n" + rest, 400, "bad_transfer_encoding");
    check_refuses(proxy, post + "Transfer-Encoding: chunked, gzip\r\n" + rest, 400, "bad_transfer_encoding");
    check_refuses(proxy, "POST / HTTP/1.0\r\n" + chunked + rest, 400, "bad_transfer_encoding");
    check_refuses(proxy, post + chunked + "\r\nzz\r\nab" + rest, 400, "bad_chunk");
    check_refuses(proxy, post + chunked + "\r\n2\r\nabc" + rest, 400, "bad_chunk");

    CHECK(origin.fetches() == 0);
}

TEST_CASE("oversized input is refused", "[refusals]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "clients: {max_target_size: 1KiB, max_head_size: 4KiB, max_body_size: 1KiB}");
    const std::string much(2000, 'x');

    check_refuses(proxy, "GET /" + much + " HTTP/1.1\r\nHost: a\r\n\r\n", 414, "target_too_long");
    check_refuses(proxy, get + "Name: " + much + much + much + "\r\n\r\n", 431, "head_too_large");
    check_refuses(proxy, get + "Endless: " + much + much + much, 431, "head_too_large");
    check_refuses(proxy, post + "Content-Length: 2000\r\nExpect: 100-continue\r\n\r\n", 413,
                  "body_too_large");
    check_refuses(proxy, post + chunked + "\r\n" + chunk(much) + chunk(""), 413, "body_too_large");

    CHECK(origin.fetches() == 0);
    CHECK(proxy.ask({.method = "POST", .body = std::string(1024, 'x')}).status == 200);
}

TEST_CASE("a good request is answered before the bad one behind it is refused", "[refusals]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin);
    Client client(proxy);

    client.send_raw(get + "\r\n" + get + "Name : value\r\n\r\n");

    CHECK(client.receive().body == "hello");
    check_refused(client, 400, "bad_field");
}

TEST_CASE("an upload that is cut short never reaches the origin as if whole", "[refusals]") {
    Origin origin(cacheable());
    Proxy proxy(origin);

    for (const std::string& part :
         {post + "Content-Length: 9\r\n\r\nabc", post + chunked + "\r\n3\r\nabc\r\n"}) {
        Client client(proxy);
        client.send_raw(part);
        client.socket().finish_writing();
        check_refused(client, 400, "body_cut_short");
    }
    CHECK(origin.fetches() == 0);
}

TEST_CASE("a head that stalls is refused", "[deadlines]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "clients: {head_timeout: 1s}");

    check_refuses(proxy, get, 408, "too_slow");
}

TEST_CASE("a head that trickles gains no time by it", "[deadlines]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "clients: {head_timeout: 1s}");
    Client client(proxy);

    client.send_raw(get + "Endless: ");

    CHECK(eventually([&] { return !client.socket().write("x"); }));
}

TEST_CASE("an upload that stalls is refused", "[deadlines]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "clients: {timeout: 1s}");

    check_refuses(proxy, post + "Content-Length: 9\r\n\r\nabc", 408, "too_slow");
}

TEST_CASE("an idle connection is closed without a word", "[deadlines]") {
    Origin origin(cacheable());
    Proxy proxy(origin, "clients: {idle_timeout: 2s}");
    Client client(proxy);

    CHECK(client.get("/").status == 200);
    CHECK(client.sees_close());
}

TEST_CASE("a client that does not read holds the origin back, and then is dropped", "[deadlines]") {
    constexpr int pieces = 128;  // Of a megabyte: far more than the sockets on the way can hold.
    std::atomic<int> sent = 0;
    std::atomic<bool> ended = false;
    Origin origin([&](Exchange& exchange) {
        const std::string piece(1'000'000, 'x');
        exchange.start(marked("no-store"));
        while (sent < pieces && exchange.send(piece)) ++sent;
        ended = true;
    });
    Proxy proxy(origin, "clients: {timeout: 1s}");
    Client client(proxy);

    client.send({});

    REQUIRE(eventually([&] { return ended.load(); }));
    CHECK(sent.load() < pieces);
    CHECK_FALSE(client.receive().complete);
}
