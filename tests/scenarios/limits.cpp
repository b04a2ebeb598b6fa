// Each abuse is met with a refusal or with back-pressure, while other clients are served.

#include <atomic>
#include <deque>

#include <sys/resource.h>

#include "kit/codecs.hpp"
#include "kit/files.hpp"
#include "kit/resources.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const Field chunked{"Transfer-Encoding", "chunked"};
const std::string begun = "GET / HTTP/1.1\r\nHost: a\r\n";

/// Far more than the sockets on the way can hold.
constexpr std::size_t endless = 256 * mebibyte;

/// Whether a new client gets a miss and then a hit.
bool serves_others(const Proxy& proxy) {
    static int pages = 0;
    const std::string target = "/other/" + std::to_string(++pages);
    return proxy.get(target).verdict() == stored && proxy.get(target).verdict() == memory_hit;
}

/// `/other/...` is an ordinary page, and all else is the handler's.
Origin::Handler beside_others(Origin::Handler handler) {
    return [handler = std::move(handler)](Exchange& exchange) {
        exchange.request.target.starts_with("/other/") ? echo_target(exchange) : handler(exchange);
    };
}

/// Clients that have each sent these bytes.
std::deque<Client> having_sent(const Proxy& proxy, std::size_t count, const std::string& bytes) {
    std::deque<Client> clients;
    while (clients.size() < count) clients.emplace_back(proxy).send_raw(bytes);
    return clients;
}

/// Sends a piece over and over until the peer takes no more. Returns whether it came to that.
bool is_cut_off(Client& client, const std::string& piece) {
    for (std::size_t sent = 0; sent < endless; sent += piece.size()) {
        if (!client.socket().write(piece)) return true;
    }
    return false;
}

}  // namespace

TEST_CASE("slow senders hold up nobody, and take none of the fills' places", "[limits]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "origin: {max_concurrent: 1}");
    const std::string upload = "POST / HTTP/1.1\r\nHost: a\r\n";

    auto heads = having_sent(proxy, 100, begun);
    auto bodies = having_sent(proxy, 100, upload + "Content-Length: 2\r\n\r\na");
    auto chunks = having_sent(proxy, 100, upload + "Transfer-Encoding: chunked\r\n\r\n" + chunk("a"));
    CHECK(serves_others(proxy));

    for (Client& client : heads) client.send_raw("\r\n");
    for (Client& client : bodies) client.send_raw("b");
    for (Client& client : chunks) client.send_raw(chunk(""));
    for (auto* clients : {&heads, &bodies, &chunks}) {
        for (Client& client : *clients) CHECK(client.receive().status == 200);
    }
}

TEST_CASE("slow readers of a stored body hold no copies of it", "[limits]") {
    constexpr std::size_t readers = 60;
    const std::string body = noise(beyond_buffers);
    Origin origin(beside_others([&](Exchange& exchange) { exchange.respond(cacheable(body)); }));
    Proxy proxy(origin);
    REQUIRE(proxy.get("/").complete);
    const std::size_t before = peak_memory(proxy);

    Crowd crowd(proxy, readers, "/");
    for (Client& client : crowd) REQUIRE(client.receive_head().status == 200);

    CHECK(serves_others(proxy));
    CHECK((crowd.begin()->read_body() == body));
    CHECK(peak_memory(proxy) - before < readers * body.size() / 10);
}

TEST_CASE("a client that pipelines without reading is held back, and then dropped", "[limits]") {
    Origin origin(cacheable(noise(10'000)));
    Proxy proxy(origin, "clients: {timeout: 1s}");
    std::string requests;
    while (requests.size() < mebibyte) requests += begun + "\r\n";
    Client client(proxy);

    CHECK(is_cut_off(client, requests));
    CHECK(serves_others(proxy));
}

TEST_CASE("clients that leave at every stage leave nothing behind", "[limits]") {
    const bool resets = GENERATE(false, true);
    const std::string body = noise(beyond_buffers);
    Origin origin(beside_others([&](Exchange& exchange) {
                      exchange.read_body();
                      exchange.respond(exchange.request.target == "/stored" ? cacheable(body)
                                                                            : marked("no-store", body));
                  }),
                  Origin::Bodies::left_to_handler);
    Proxy proxy(origin, "origin: {idle_timeout: 1s}");
    const std::size_t at_rest = descriptors(proxy);
    const auto send = [&](const std::string& bytes) {
        Client client(proxy);
        if (resets) client.socket().reset_on_close();
        client.send_raw(bytes);
        return client;
    };
    const std::string host = " HTTP/1.1\r\nHost: a\r\n";
    const std::string upload = "POST /" + host + "Transfer-Encoding: chunked\r\n\r\n";
    const std::string short_upload = upload + chunk("ab") + "0\r\n";

    for (std::size_t size = 0; size <= short_upload.size(); ++size) send(short_upload.substr(0, size));
    send("POST /" + host + "Content-Length: 99999999\r\n\r\n" + noise(mebibyte));
    send("POST /" + host + "Content-Length: 9\r\nExpect: 100-continue\r\n\r\n").receive_head();
    {
        const Client spooling = send(upload + chunk(noise(2 * mebibyte)));
        REQUIRE(eventually([&] { return proxy.metric("levee_spool_bytes") > 0; }));
    }
    origin.hold();
    {
        const Client leader = send("GET /stored" + host + "\r\n");
        const Client follower = send("GET /stored" + host + "\r\n");
        proxy.await_waiters(2);
    }
    origin.release();
    for (const std::string request : {"GET /stored", "GET /stored", "GET /passed", "DELETE /passed"})
        CHECK(send(request + host + "\r\n").receive_head().status == 200);

    CHECK(serves_others(proxy));
    proxy.await_waiters(0);
    proxy.await_metric("levee_spool_bytes", 0);
    CHECK(eventually([&] { return descriptors(proxy) <= at_rest; }));
}

TEST_CASE("clients cannot take the descriptors that a miss needs", "[limits]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    limit(proxy, RLIMIT_NOFILE, 400);
    REQUIRE(proxy.admin().ask({"POST", "/reload"}).status == 200);
    proxy.process().await_log("taking at most 300 connections");
    Client early(proxy);
    REQUIRE(early.get("/.levee/health").status == 200);

    auto idle = having_sent(proxy, 450, "");
    REQUIRE(eventually([&] { return descriptors(proxy) > 300; }));
    CHECK(early.get("/miss").verdict() == stored);

    idle.clear();
    CHECK(serves_others(proxy));
}

TEST_CASE("with no descriptor left, hits go on and misses are refused until there is one", "[limits]") {
    Origin origin([](Exchange& exchange) {
        exchange.close();
        exchange.respond(cacheable().with("Connection", "close"));
    });
    Proxy proxy(origin);
    Client early(proxy);
    REQUIRE(early.get("/hit").verdict() == stored);
    const std::size_t most = descriptors(proxy) + 20;
    limit(proxy, RLIMIT_NOFILE, most);

    auto idle = having_sent(proxy, 60, "");
    proxy.process().await_log("cannot accept connections: Too many open files");
    REQUIRE(eventually([&] { return descriptors(proxy) >= most; }));
    CHECK(early.get("/hit").verdict() == memory_hit);
    CHECK(early.get("/miss").detail() == "origin_unreachable");

    idle.clear();
    CHECK(eventually([&] { return serves_others(proxy); }));
}

TEST_CASE("a full disk under the access log costs only its lines", "[limits]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "access_log: /dev/full");

    CHECK(get_each(proxy, numbered("/", 50)).statuses() == Tally{{"200", 50}});

    CHECK(contains(proxy.process().await_log("the access log loses lines"), "No space left on device"));
    CHECK(eventually([&] { return proxy.metric("levee_access_log_dropped_total") == 50; }));
    CHECK(serves_others(proxy));
}

TEST_CASE("a disk that fills under the spool refuses that upload alone", "[limits]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    limit(proxy, RLIMIT_FSIZE, 2 * mebibyte);
    const auto upload = [&](std::size_t size) {
        return proxy.ask({"POST", "/", {chunked}, chunk(noise(size)) + chunk("")}).status;
    };

    CHECK(upload(3 * mebibyte) == 503);
    CHECK(origin.fetches() == 0);
    proxy.await_metric("levee_spool_bytes", 0);
    CHECK(upload(3 * mebibyte / 2) == 200);
    CHECK(serves_others(proxy));
}

TEST_CASE("an endless head, chunk line, trailer or upload is refused, and then cut off", "[limits]") {
    const std::string upload = "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n";
    const std::string letters(65'536, 'a');
    std::string fields;
    while (fields.size() < letters.size()) fields += "A: b\r\n";
    const auto [opening, piece, status] = GENERATE_COPY(table<std::string, std::string, int>({
        {"GET /", letters, 414},
        {begun + "A: ", letters, 431},
        {begun, fields, 431},
        {upload + "1;", letters, 400},
        {upload + "0\r\n", fields, 400},
        {upload, chunk(letters), 413},
    }));
    CAPTURE(opening);
    Origin origin(echo_target);
    Proxy proxy(origin, "clients: {max_spool_size: 4MiB}");
    Client client(proxy);

    client.send_raw(opening);
    for (std::size_t sent = 0; sent < 5 * mebibyte; sent += piece.size()) client.send_raw(piece);

    CHECK(client.receive().status == status);
    CHECK(eventually([&, more = piece] { return !client.socket().write(more); }));
    CHECK(origin.fetches() == 0);
    CHECK(serves_others(proxy));
}

TEST_CASE("an origin's endless head, or endless interim heads, give 502", "[limits]") {
    const std::string piece = GENERATE("A: b\r\n", "HTTP/1.1 102 Processing\r\n\r\n");
    Origin origin(beside_others([&](Exchange& exchange) {
        if (piece.starts_with("A")) exchange.write_raw("HTTP/1.1 200 OK\r\n");
        for (std::size_t sent = 0; sent < endless && exchange.write_raw(piece);) sent += piece.size();
    }));
    Proxy proxy(origin);

    CHECK(proxy.get("/").detail() == "origin_bad_response");
    CHECK(serves_others(proxy));
}

TEST_CASE("an endless cacheable body goes at its reader's pace, and ends with it", "[limits]") {
    std::atomic<std::size_t> sent = 0;
    std::atomic<bool> ended = false;
    Origin origin(beside_others([&](Exchange& exchange) {
        const std::string piece = noise(mebibyte);
        exchange.start(cacheable());
        while (sent < endless && exchange.send(piece)) sent += piece.size();
        ended = true;
    }));
    Proxy proxy(origin, "memory: {size: 16MiB}");
    {
        Client client(proxy);
        client.send({});
        REQUIRE(client.receive_head().status == 200);
        CHECK(client.read_body(32 * mebibyte).size() == 32 * mebibyte);
        CHECK(serves_others(proxy));
    }

    REQUIRE(eventually([&] { return ended.load(); }));
    CHECK(sent.load() < endless);
}

TEST_CASE("a response that would unpack to gigabytes is never unpacked", "[limits]") {
    const std::string bomb = gzip_bomb(4096);
    const std::string cache_control = GENERATE("public, max-age=1000", "no-store");
    Origin origin(beside_others([&](Exchange& exchange) {
        exchange.respond(marked(cache_control, bomb)
                             .with("Content-Type", "text/html")
                             .with("Content-Encoding", "gzip")
                             .with("Vary", "Accept-Encoding"));
    }));
    Proxy proxy(origin);

    for (const std::string coding : {"gzip", "identity", "br", "gzip"}) {
        const Response response = proxy.get("/", {{"Accept-Encoding", coding}});
        CHECK(response.header("Content-Encoding") == "gzip");
        CHECK((response.body == bomb));
    }
    CHECK(serves_others(proxy));
    CHECK(peak_memory(proxy) < 1024 * mebibyte);
}
