#include <atomic>

#include "kit/caching.hpp"
#include "kit/files.hpp"
#include "kit/scenario.hpp"

// Large bodies are lent to sockets, which refer to their memory until the client has read them.
using namespace kit;

namespace {

/// No two letters have a byte in common.
std::string body_of(char letter, std::size_t size) {
    std::string body = noise(size);
    for (char& byte : body) byte = static_cast<char>(byte ^ letter);
    return body;
}

}  // namespace

TEST_CASE("a slow client gets the right bytes of a body that is evicted and replaced meanwhile", "[large]") {
    // The kernel takes all of the first at once, so the proxy frees it. Of the second it takes only a part.
    const std::size_t size = GENERATE(std::size_t{40'000}, piece_size);
    CAPTURE(size);
    std::atomic<char> letter = 'a';
    Origin origin([&](Exchange& exchange) { exchange.respond(cacheable(body_of(letter, size))); });
    Proxy proxy(origin, "memory: {size: 2MiB}");
    proxy.get("/file");
    Client slow(proxy);
    slow.send({.target = "/file"});
    REQUIRE(slow.receive_head().verdict() == memory_hit);

    letter = 'b';
    for (const std::string& other : numbered("/other/", 8 * mebibyte / size))
        get_each(proxy, {other, other, other, other});
    REQUIRE_FALSE(is_cached(proxy, "/file"));
    const Responses replaced = get_each(proxy, {"/file", "/file", "/file"});

    CHECK(replaced.back().verdict() == memory_hit);
    CHECK(replaced.bodies() == Tally{{body_of('b', size), 3}});
    CHECK((slow.read_body() == body_of('a', size)));
}

TEST_CASE("what one client's socket did not take reaches no other client", "[large]") {
    Origin origin([&](Exchange& exchange) {
        exchange.respond(cacheable(body_of(exchange.request.target.back(), beyond_buffers)));
    });
    Proxy proxy(origin, "workers: 1");
    get_each(proxy, {"/a", "/b"});
    Client first(proxy);
    Client second(proxy);
    first.send({.target = "/a"});
    second.send({.target = "/b"});
    REQUIRE(first.receive_head().verdict() == memory_hit);
    REQUIRE(second.receive_head().verdict() == memory_hit);

    std::string first_body;
    std::string second_body;
    while (first_body.size() < beyond_buffers) {
        const std::string more = first.read_body(100'000);
        REQUIRE_FALSE(more.empty());
        first_body += more;
        second_body += second.read_body(100'000);
    }

    CHECK((first_body == body_of('a', beyond_buffers)));
    CHECK((second_body == body_of('b', beyond_buffers)));
}
