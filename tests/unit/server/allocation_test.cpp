#include <array>
#include <atomic>
#include <thread>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config/load.hpp"
#include "kit/catch.hpp"
#include "server/workers.hpp"

// g++ does not ship the header that declares it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void*, std::size_t),
                                                         void (*on_free)(const volatile void*));

namespace levee::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::string_view request =
    "GET /news/2024/a-story-that-everyone-reads?page=2 HTTP/1.1\r\n"
    "Host: www.example.org\r\n"
    "Connection: keep-alive\r\n"
    "Sec-CH-UA: \"Chromium\";v=\"124\", \"Not-A.Brand\";v=\"99\"\r\n"
    "Upgrade-Insecure-Requests: 1\r\n"
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/124.0\r\n"
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\r\n"
    "Sec-Fetch-Site: same-origin\r\n"
    "Sec-Fetch-Mode: navigate\r\n"
    "Referer: https://www.example.org/news/\r\n"
    "Accept-Encoding: gzip, deflate, br, zstd\r\n"
    "Accept-Language: en-GB,en;q=0.9\r\n"
    "Cookie: _ga=GA1.2.1234567890.1700000000; _gid=GA1.2.987654321.1700000000\r\n\r\n";

/// The test plays client and origin on its own thread, so every other allocation is the proxy's.
thread_local bool is_test_thread = false;
std::atomic<std::size_t> allocations = 0;

void count_allocations() {
    is_test_thread = true;
    static const int installed = __sanitizer_install_malloc_and_free_hooks(
        [](const volatile void*, std::size_t) { allocations += is_test_thread ? 0 : 1; },
        [](const volatile void*) {});
    REQUIRE(installed != 0);
}

/// A blocking loopback socket, whose waits end.
class Socket {
public:
    explicit Socket(int descriptor = ::socket(AF_INET, SOCK_STREAM, 0)) : descriptor_(descriptor) {
        const timeval patience{.tv_sec = 20};
        REQUIRE(::setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    }
    Socket(const Socket&) = delete;
    ~Socket() { ::close(descriptor_); }

    /// Returns its port.
    std::uint16_t listen() const {
        sockaddr_in address = loopback(0);
        socklen_t size = sizeof address;
        REQUIRE(::bind(descriptor_, reinterpret_cast<sockaddr*>(&address), size) == 0);
        REQUIRE(::listen(descriptor_, 1) == 0);
        REQUIRE(::getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
        return ntohs(address.sin_port);
    }

    Socket accept() const { return Socket(::accept(descriptor_, nullptr, nullptr)); }

    void connect(std::uint16_t port) const {
        sockaddr_in address = loopback(port);
        REQUIRE(::connect(descriptor_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
    }

    void write(std::string_view bytes) const {
        REQUIRE(::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
    }

    /// Returns the head, and skips a body of the length that it states.
    std::string read_message() const {
        std::string bytes;
        while (!bytes.contains("\r\n\r\n")) bytes += read_some();
        const std::string head = bytes.substr(0, bytes.find("\r\n\r\n") + 4);
        constexpr std::string_view name = "Content-Length: ";
        const std::size_t field = head.find(name);
        const std::size_t length =
            field == std::string::npos ? 0 : std::stoul(head.substr(field + name.size()));
        while (bytes.size() < head.size() + length) bytes += read_some();
        return head;
    }

private:
    static sockaddr_in loopback(std::uint16_t port) {
        return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    }

    std::string read_some() const {
        std::array<char, 4096> buffer{};
        const ssize_t size = ::recv(descriptor_, buffer.data(), buffer.size(), 0);
        REQUIRE(size > 0);
        return {buffer.data(), static_cast<std::size_t>(size)};
    }

    int descriptor_;
};

TEST_CASE("a memory hit allocates nothing") {
    const std::string fields = GENERATE("Content-Type: image/png\r\n",
                                        "Content-Type: text/html\r\nVary: Accept-Language\r\nxkey: news\r\n");
    CAPTURE(fields);
    count_allocations();

    const Socket origin;
    config::Config config = config::load({.origin = {"http://127.0.0.1:" + std::to_string(origin.listen())}});
    config.workers = 1;
    config.listen = net::claim_address({"127.0.0.1", 0});
    cache::Cache cache(config, config.workers);
    cache.enrol_origins(config);
    writes::WriteNodes write_nodes(config);
    Workers workers(cache, write_nodes, std::make_shared<const Site>(config));
    workers.phase = Phase::serving;
    workers.start();

    const std::size_t before_miss = allocations;
    const Socket client;
    client.connect(config.listen.port);
    client.write(request);
    const Socket fetch = origin.accept();
    fetch.read_message();
    fetch.write("HTTP/1.1 200 OK\r\nCache-Control: max-age=3600\r\nETag: \"1\"\r\nContent-Length: 1024\r\n" +
                fields + "\r\n" + std::string(1024, 'x'));
    client.read_message();
    REQUIRE(allocations > before_miss);

    const auto allocations_in = [&](Clock::rep hits, Clock::duration pause) {
        const std::size_t before = allocations;
        for (; hits > 0; --hits) {
            client.write(request);
            REQUIRE(client.read_message().contains("; hit"));
            std::this_thread::sleep_for(pause);
        }
        return allocations - before;
    };
    allocations_in(20, 5ms);  // Buffers grow to their size.

    // The loop's timers allocate as time passes, so the measure is a longer time with hardly any hits.
    constexpr int many = 3000;
    constexpr Clock::duration trickle = 25ms;
    const Clock::time_point start = Clock::now();
    const std::size_t in_rush = allocations_in(many, {});
    const Clock::rep few = (Clock::now() - start + 750ms) / trickle;
    const std::size_t in_trickle = allocations_in(few, trickle);
    CAPTURE(few);
    REQUIRE(few < many / 2);
    CHECK(in_rush <= in_trickle);
}

}  // namespace
}  // namespace levee::server
