#include <future>
#include <optional>

#include "kit/caching.hpp"
#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

Response framed(const Response& response, bool in_chunks) {
    return in_chunks ? response.with("Transfer-Encoding", "chunked") : response;
}

/// Reads all at once, as clients must that the proxy can only serve in step.
Tally bodies_in_parallel(Crowd& crowd) {
    std::vector<std::future<Response>> readers;
    for (Client& client : crowd) readers.push_back(std::async(std::launch::async, &Client::receive, &client));
    Responses responses;
    for (auto& reader : readers) responses.push_back(reader.get());
    return responses.bodies();
}

}  // namespace

TEST_CASE("a body in pieces is the same as a miss and as a hit from either tier alone", "[large]") {
    const Tier tier = GENERATE(Tier::memory, Tier::redis);
    const bool in_chunks = GENERATE(false, true);
    Origin origin([&](Exchange& exchange) {
        exchange.respond(framed(cacheable(noise(std::stoul(exchange.request.target.substr(1)))), in_chunks));
    });
    Redis redis;
    Proxy proxy = proxy_with_only(tier, origin, redis);

    for (const std::size_t size :
         {piece_size - 1, piece_size, piece_size + 1, 2 * piece_size, std::size_t{10'000'000}}) {
        CAPTURE(size, in_chunks, tier);
        const std::string target = "/" + std::to_string(size);
        const Responses responses{{fill(proxy, redis, target), proxy.get(target)}};

        CHECK(responses.verdicts() == Tally{{stored, 1}, {tier == Tier::memory ? memory_hit : redis_hit, 1}});
        CHECK(responses.bodies() == Tally{{noise(size), 2}});
        CHECK(proxy.ask({"HEAD", target}).header("Content-Length") == std::to_string(size));
    }
}

TEST_CASE("the pieces of a body spread over the ring, and all of them expire", "[large]") {
    const std::string body = noise(20 * piece_size);
    Origin origin(cacheable(body));
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes());

    for (Proxy& proxy : fleet) CHECK((proxy.get("/").body == body));

    CHECK(origin.fetches() == 1);
    CHECK(ring.holders().size() > 1);
    for (Redis& redis : ring) {
        for (const std::string& key : redis.entries()) CHECK(std::stoi(redis.command({"TTL", key}).text) > 0);
    }
}

TEST_CASE("a body that is too large reaches a whole crowd and is not stored", "[large]") {
    const bool in_chunks = GENERATE(false, true);
    const auto [with_redis, settings] = GENERATE(table<bool, std::string>({
        {false, "memory: {size: 0}"},
        {false, "memory: {size: 2MiB}"},
        {false, "cache: {max_object_size: 1MiB}"},
        {true, "cache: {max_object_size: 1MiB}"},
    }));
    CAPTURE(in_chunks, with_redis, settings);
    const std::string body = noise(4 * mebibyte);
    Origin origin(framed(cacheable(body), in_chunks));
    Redis redis;
    Proxy proxy(origin, with_redis ? Nodes{redis.node()} : Nodes{}, settings);
    origin.hold();
    Crowd crowd(proxy, 3, "/");
    proxy.await_waiters(3);

    origin.release();

    CHECK(bodies_in_parallel(crowd) == Tally{{body, 3}});
    CHECK_FALSE(is_cached(proxy, "/"));
    CHECK((proxy.get("/").body == body));
}

TEST_CASE("a body of unknown length is stored up to the limit and not a byte beyond", "[large]") {
    const std::size_t limit = GENERATE(std::size_t{1000}, mebibyte);
    Origin origin([&](Exchange& exchange) {
        exchange.respond(
            framed(cacheable(noise(exchange.request.target == "/at" ? limit : limit + 1)), true));
    });
    Proxy proxy(origin, "cache: {max_object_size: " + std::to_string(limit) + "B}");

    CHECK(get_each(proxy, {"/at", "/beyond"}).bodies() == Tally{{noise(limit), 1}, {noise(limit + 1), 1}});

    CHECK(is_cached(proxy, "/at"));
    CHECK_FALSE(is_cached(proxy, "/beyond"));
}

TEST_CASE("a client that falls behind a fill, or comes late, catches up from the tier", "[large]") {
    const std::string body = noise(beyond_buffers);
    Gate end;
    Origin origin([&](Exchange& exchange) {
        exchange.start(cacheable(body));
        exchange.wait(end);
        exchange.finish();
    });
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    Crowd behind(proxy, 1, "/");
    origin.await_fetches(1);

    Client ahead(proxy);
    ahead.send({});
    ahead.receive_head();
    CHECK((ahead.read_body(body.size()) == body));
    behind.add(proxy, 1, "/");
    proxy.await_waiters(3);
    end.open();

    CHECK(behind.collect().bodies() == Tally{{body, 2}});
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a client that leaves or does not read holds nobody up where no tier keeps the body", "[large]") {
    const bool leaves = GENERATE(true, false);
    CAPTURE(leaves);
    const std::string body = noise(beyond_buffers);
    Origin origin(framed(cacheable(body), true));
    Proxy proxy(origin, "cache: {max_object_size: 1MiB}");
    origin.hold();
    std::optional<Crowd> idler(std::in_place, proxy, 1, "/");
    Client reader(proxy);
    reader.send({});
    proxy.await_waiters(2);
    origin.release();
    reader.receive_head();
    const std::string beginning = reader.read_body(mebibyte);

    if (leaves) idler.reset();

    CHECK((beginning + reader.read_body() == body));
    if (idler) CHECK(idler->collect().bodies() == Tally{{body, 1}});
}

TEST_CASE("a download that no tier keeps ends when its last client leaves", "[large]") {
    Origin origin([](Exchange& exchange) {
        const std::string piece(piece_size, 'x');
        exchange.start(cacheable(""));
        for (int sent = 0; sent < 1000 && exchange.send(piece);) ++sent;
        exchange.socket().read_some();
    });
    Proxy proxy(origin, "cache: {max_object_size: 1MiB}");
    {
        Client client(proxy);
        client.send({});
        client.receive_head();
        REQUIRE(client.read_body(3 * mebibyte).size() == 3 * mebibyte);
        REQUIRE(proxy.metric("levee_origin_passed") == 1);
    }

    CHECK(eventually([&] { return proxy.metric("levee_origin_passed") == 0; }));
}

TEST_CASE("a large body that breaks off breaks the transfer and is not stored", "[large]") {
    const std::string half = noise(3 * piece_size);
    const Response sized = cacheable(half).with("Content-Length", std::to_string(2 * half.size()));
    const Response promise = GENERATE(false, true) ? sized : cacheable(half);
    Gate hang_up;
    Origin origin([&](Exchange& exchange) {
        exchange.start(promise);
        exchange.wait(hang_up);
        exchange.close();
    });
    Redis redis;
    Proxy proxy(origin, {redis.node()});
    Client client(proxy);
    client.send({});
    client.receive_head();

    hang_up.open();

    CHECK(half.starts_with(client.read_body()));
    CHECK_FALSE(client.body_complete());
    CHECK_FALSE(is_cached(proxy, "/"));
}

TEST_CASE("a lost or damaged piece is fetched again, whether or not the origin knows ranges", "[large]") {
    const bool knows_ranges = GENERATE(true, false);
    const Response file = cacheable(noise(4 * piece_size + 1000));
    Origin origin(
        [&](Exchange& exchange) { exchange.respond(knows_ranges ? ranged(exchange.request, file) : file); });
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");

    for (const std::size_t index : {0U, 2U, 4U}) {
        for (const bool lost : {true, false}) {
            CAPTURE(knows_ranges, index, lost);
            const std::size_t earlier = origin.fetches();
            const std::string key = key_of_piece(redis, file.body, index);
            const std::string cut_short = redis.command({"HGET", key, "v"}).text.substr(0, 900);
            redis.command(lost ? Arguments{"DEL", key} : Arguments{"HSET", key, "v", cut_short});

            CHECK(get_each(proxy, {"/", "/"}).bodies() == Tally{{file.body, 2}});
            CHECK(origin.fetches() == earlier + 1);
            CHECK(origin.last_request().header("Range") == range(index * piece_size, piece_size).value);
        }
    }
}

TEST_CASE("an origin that knows no ranges is asked once for all the lost pieces of a body", "[large]") {
    const std::string body = noise(6 * piece_size);
    Origin origin(cacheable(body));
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");
    for (const std::size_t index : {1U, 2U, 5U}) redis.command({"DEL", key_of_piece(redis, body, index)});

    CHECK((proxy.get("/").body == body));
    CHECK(origin.fetches() == 2);
}

TEST_CASE("a file that is replaced while some of its pieces are cached is never mixed", "[large]") {
    const std::size_t lost = GENERATE(0U, 2U);
    const std::size_t pieces = GENERATE(4U, 5U);
    const bool knows_ranges = GENERATE(true, false);
    CAPTURE(lost, pieces, knows_ranges);
    const Response old_file = cacheable(noise(pieces * piece_size));
    const Response new_file = cacheable({old_file.body.rbegin(), old_file.body.rend()});
    Origin origin([&](Exchange& exchange) {
        const Response& file = exchange.number == 1 ? old_file : new_file;
        exchange.respond(knows_ranges ? ranged(exchange.request, file) : file);
    });
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");
    redis.command({"DEL", key_of_piece(redis, old_file.body, lost)});

    const Response response = proxy.get("/");

    // Once bytes of the old version have left, all that remains is to break off.
    CHECK(response.complete == (lost == 0 || pieces == 4));
    CHECK((response.complete ? response.body == new_file.body : old_file.body.starts_with(response.body)));
    CHECK((proxy.get("/").body == new_file.body));
}

TEST_CASE("a client in the middle of a file keeps its version when a new one is stored", "[large]") {
    const std::string old_body = noise(beyond_buffers);
    const std::string new_body(old_body.rbegin(), old_body.rend());
    Origin origin(in_turn({cacheable(old_body), {.status = 204}, cacheable(new_body)}));
    Redis redis;
    Proxy proxy = proxy_with_only(GENERATE(Tier::memory, Tier::redis), origin, redis);
    fill(proxy, redis, "/");
    Client slow(proxy);
    slow.send({});
    slow.receive_head();

    proxy.ask({"PUT"});

    CHECK((fill(proxy, redis, "/").body == new_body));
    CHECK((slow.read_body() == old_body));
}

TEST_CASE("a lost piece that the origin cannot supply breaks only the transfers that need it", "[large]") {
    const std::string body = noise(5 * piece_size);
    const std::size_t lost = GENERATE(0U, 2U);
    Origin origin(cacheable(body));
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");
    redis.command({"DEL", key_of_piece(redis, body, lost)});
    origin.stop();

    const Response response = proxy.get("/");

    CHECK((lost == 0 ? response.status == 502 : !response.complete && body.starts_with(response.body)));
    CHECK((proxy.get("/", {range(piece_size, 100)}).body == body.substr(piece_size, 100)));
}

TEST_CASE("an origin that is too busy to supply a lost piece does not cost the entry", "[large]") {
    const std::string body = noise(5 * piece_size);
    Origin origin([&](Exchange& exchange) {
        exchange.respond(exchange.number == 2 ? Response{.status = 429} : cacheable(body));
    });
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");
    redis.command({"DEL", key_of_piece(redis, body, 2)});

    CHECK_FALSE(proxy.get("/").complete);
    CHECK(proxy.get("/", {range(0, 100)}).verdict() == redis_hit);
}

TEST_CASE("a download goes on from the origin when Redis dies under it", "[large]") {
    const Response file = cacheable(noise(beyond_buffers));
    Origin origin([&](Exchange& exchange) { exchange.respond(ranged(exchange.request, file)); });
    Redis redis;
    Proxy proxy = proxy_with_only(Tier::redis, origin, redis);
    fill(proxy, redis, "/");
    Client client(proxy);
    client.send({});
    REQUIRE(client.receive_head().verdict() == redis_hit);

    redis.kill();

    CHECK((client.read_body() == file.body));
}

TEST_CASE("a 304 renews a body in pieces without a download, and its pieces last as long", "[large]") {
    const std::string body = noise(3 * piece_size);
    Origin origin(
        in_turn({marked("max-age=3", body).with("ETag", "\"v1\""), {304, marked("max-age=100000").fields}}));
    Redis redis;
    Proxy proxy(origin, {redis.node()}, without_early_refresh);
    fill(proxy, redis, "/");
    await_expiry(proxy, "/");

    CHECK((proxy.get("/").body == body));

    CHECK(origin.fetches() == 2);
    for (const std::string& key : redis.entries()) {
        CHECK(eventually([&] { return std::stoi(redis.command({"TTL", key}).text) > 50'000; }));
    }
}
