#include <cstdlib>
#include <fstream>

#include "kit/files.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

constexpr std::size_t blocks = 1025;  // A little over the default max_object_size.

/// One mebibyte of the file, which the test never holds whole.
std::string block(std::size_t index) {
    static const std::string bytes = noise(mebibyte + blocks);
    return bytes.substr(index, mebibyte);
}

/// Returns the verdict.
std::string check_download(const Proxy& proxy) {
    Client client(proxy);
    client.send({});
    const Response head = client.receive_head();
    std::size_t right = 0;
    while (right < blocks && client.read_body(mebibyte) == block(right)) ++right;
    CHECK(right == blocks);
    CHECK(client.body_complete());
    return head.verdict();
}

std::size_t peak_resident_bytes(const Process& process) {
    std::ifstream status("/proc/" + std::to_string(process.pid()) + "/status");
    std::size_t kibibytes = 0;
    for (std::string word; status >> word && word != "VmHWM:";) continue;
    REQUIRE(status >> kibibytes);
    return kibibytes * 1024;
}

}  // namespace

TEST_CASE("a gibibyte is stored across the ring and served in bounded memory", "[.][full]") {
    // The sanitizer would otherwise keep 256 MiB of what the proxy has freed.
    ::setenv("ASAN_OPTIONS", "quarantine_size_mb=8", 1);
    Origin origin([](Exchange& exchange) {
        exchange.start(cacheable("").with("Content-Length", std::to_string(blocks * mebibyte)));
        for (std::size_t index = 0; index < blocks && exchange.send(block(index));) ++index;
    });
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes(), "{cache: {max_object_size: 2GiB}, memory: {size: 32MiB}}");

    CHECK(check_download(fleet[0]) == stored);
    ring.await_entries(blocks * mebibyte / piece_size + 1);
    CHECK(check_download(fleet[1]) == redis_hit);
    CHECK((fleet[1].get("/", {range(1000 * mebibyte, mebibyte)}).body == block(1000)));

    CHECK(origin.fetches() == 1);
    for (Redis& redis : ring) CHECK(redis.entries().size() > blocks / 3);
    for (Proxy& proxy : fleet) CHECK(peak_resident_bytes(proxy.process()) < 256 * mebibyte);
}
