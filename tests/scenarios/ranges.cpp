#include "kit/caching.hpp"
#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const std::string modified = "Mon, 01 Jan 2024 00:00:00 GMT";

/// Answers ranges at once, but holds a whole download back after its first bytes.
Origin::Handler slow_download(const Response& file, Gate& rest) {
    return [&](Exchange& exchange) {
        if (exchange.request.has("Range")) return void(exchange.respond(ranged(exchange.request, file)));
        exchange.start(Response{.fields = file.fields, .body = file.body.substr(0, 1000)}.with(
            "Content-Length", std::to_string(file.body.size())));
        exchange.wait(rest);
        exchange.send(file.body.substr(1000));
    };
}

}  // namespace

TEST_CASE("a range on a cold key fills the cache for the whole and for other ranges", "[ranges]") {
    const std::string body = noise(GENERATE(10'000U, 1'200'000U));
    const std::string size = std::to_string(body.size());
    Origin origin(cacheable(body));
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    Client client(proxy);

    const Response first = client.get("/", {{"Range", "bytes=0-499"}});
    CHECK(first.status == 206);
    CHECK(first.header("Content-Range") == "bytes 0-499/" + size);
    CHECK((first.body == body.substr(0, 500)));
    CHECK((client.get("/").body == body));
    CHECK((client.get("/", {{"Range", "bytes=-100"}}).body == body.substr(body.size() - 100)));
    CHECK((client.get("/", {{"Range", "bytes=9000-"}}).body == body.substr(9000)));
    CHECK((client.get("/", {range(9000, body.size())}).body == body.substr(9000)));

    const Response past = client.get("/", {range(body.size(), 1)});
    CHECK(past.status == 416);
    CHECK(past.header("Content-Range") == "bytes */" + size);
    CHECK(origin.fetches() == 1);
    CHECK_FALSE(origin.last_request().has("Range"));
}

TEST_CASE("ranges are right on every side of a piece's edge, and read only their pieces", "[ranges]") {
    const std::string body = noise(6 * piece_size + 10);
    Origin origin(cacheable(body));
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");
    redis.command({"DEL", key_of_piece(redis, body, 0)});
    Client client(proxy);

    for (const std::size_t first : {2 * piece_size - 1, 2 * piece_size, 2 * piece_size + 1, 6 * piece_size}) {
        for (const std::size_t count : {std::size_t{1}, std::size_t{2}, piece_size, piece_size + 2}) {
            CAPTURE(first, count);
            CHECK((client.get("/", {range(first, count)}).body == body.substr(first, count)));
        }
    }
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a Range that the proxy does not serve gets the whole response", "[ranges]") {
    Origin origin(in_turn({cacheable("hello"), {404, cacheable().fields, "missing"}}));
    Proxy proxy(origin);

    for (const std::string asked : {"bytes=0-1,3-4", "bytes=3-1", "bytes=a-b", "lines=0-1"}) {
        CAPTURE(asked);
        const Response response = proxy.get("/", {{"Range", asked}});
        CHECK(response.status == 200);
        CHECK(response.body == "hello");
    }
    CHECK(proxy.ask({"HEAD", "/", {range(0, 2)}}).header("Content-Length") == "5");
    CHECK(proxy.get("/missing", {range(0, 2)}).body == "missing");
}

TEST_CASE("If-Range gives a part only of the very version that the client has", "[ranges]") {
    Origin origin(cacheable("hello").with("ETag", "\"v1\"").with("Last-Modified", modified));
    Proxy proxy(origin);
    const auto resume = [&](const std::string& validator) {
        return proxy.get("/", {range(3, 2), {"If-Range", validator}}).body;
    };

    CHECK(resume("\"v0\"") == "hello");
    CHECK(resume("\"v1\"") == "lo");
    CHECK(resume("W/\"v1\"") == "hello");
    CHECK(resume(modified) == "lo");
    CHECK(resume("Tue, 02 Jan 2024 00:00:00 GMT") == "hello");
    CHECK(proxy.get("/", {range(3, 2), {"If-None-Match", "\"v1\""}}).status == 304);
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a range of what cannot be stored comes from the origin, and never stands for the whole",
          "[ranges]") {
    const Response file = GENERATE(marked("no-store", noise(2000)), cacheable(noise(2000)));
    Origin origin([&](Exchange& exchange) { exchange.respond(ranged(exchange.request, file)); });
    Proxy proxy(origin, "cache: {max_object_size: 1KiB}");

    for (const std::size_t first : {0U, 100U}) {
        const Response part = proxy.get("/", {range(first, 10)});
        CHECK(part.status == 206);
        CHECK((part.body == file.body.substr(first, 10)));
    }
    CHECK((proxy.get("/").body == file.body));
}

TEST_CASE("a cold range of a body of unknown length is the right part, or else the whole", "[ranges]") {
    const std::string body = noise(GENERATE(10'000U, 1'200'000U));
    Origin origin(cacheable(body).with("Transfer-Encoding", "chunked"));
    Proxy proxy(origin);

    const Response cold = proxy.get("/", {range(100, 10)});

    CHECK((cold.body == (cold.status == 206 ? body.substr(100, 10) : body)));
    CHECK((proxy.get("/", {range(100, 10)}).body == body.substr(100, 10)));
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a cold range does not wait for the rest of a large file, however deep it lies", "[ranges]") {
    const std::size_t first = GENERATE(std::size_t{0}, 5 * mebibyte);
    const Response file = cacheable(noise(6 * mebibyte));
    Gate rest;
    Origin origin(slow_download(file, rest));
    Proxy proxy(origin);

    const Response part = proxy.get("/", {range(first, 100)});

    CHECK(part.status == 206);
    CHECK((part.body == file.body.substr(first, 100)));
    rest.open();
    CHECK((proxy.get("/").body == file.body));
    CHECK(origin.fetches() == (first == 0 ? 1 : 2));
}

TEST_CASE("a cold range does not wait for a large file that another proxy is fetching", "[ranges][fleet]") {
    const Response file = cacheable(noise(6 * mebibyte));
    Gate rest;
    Origin origin(slow_download(file, rest));
    Redis redis;
    Fleet fleet(2, origin, {redis.node()});
    Client downloader(fleet[0]);
    downloader.send({});
    downloader.receive_head();

    CHECK((fleet[1].get("/", {range(5 * mebibyte, 100)}).body == file.body.substr(5 * mebibyte, 100)));

    rest.open();
    CHECK((downloader.read_body() == file.body));
}
