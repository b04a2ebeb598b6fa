#include <csignal>

#include "kit/scenario.hpp"

using namespace kit;

namespace {

struct Run {
    int exit_code;
    std::string output;
};

Run run_levee(const Arguments& arguments) {
    Process process(levee_binary(), arguments);
    const int exit_code = process.wait();
    return {exit_code, process.log()};
}

void check_fails_saying(const Arguments& arguments, const std::vector<std::string>& parts) {
    const Run run = run_levee(arguments);
    INFO(run.output);
    CHECK((0 < run.exit_code && run.exit_code < 127));
    CHECK_FALSE(contains(run.output, "Sanitizer"));
    for (const std::string& part : parts) {
        CAPTURE(part);
        CHECK(contains(run.output, part));
    }
}

bool is_healthy(const Proxy& proxy) try {
    return proxy.get("/.levee/health").status == 200;
} catch (const std::runtime_error&) {
    return false;
}

}  // namespace

TEST_CASE("flags alone make a working proxy", "[cli]") {
    Origin origin(cacheable());
    Redis redis;
    Proxy proxy({"--origin", origin.url(), "--redis", redis.node().url, "--listen", "127.0.0.1:0", "--admin",
                 "127.0.0.1:0"});

    CHECK(proxy.get("/").verdict() == stored);
    CHECK(proxy.get("/").verdict() == memory_hit);
    proxy.await_node_up(redis.port().address());
}

TEST_CASE("check accepts a good file and says where a bad one is wrong", "[cli]") {
    const Scratch folder;
    const Port unused;
    const auto check = [&](const std::string& settings) {
        return Arguments{"check",
                         folder.write("site.yaml", "origin: http://" + unused.address() + "\n" + settings)};
    };

    CHECK(run_levee(check("workers: 2\n")).exit_code == 0);
    check_fails_saying(check("wrokers: 2\n"), {"site.yaml:2", "wrokers"});
    check_fails_saying(check("workers: 2\nworkers: 3\n"), {"site.yaml:3", "workers"});
    check_fails_saying(check("memory:\n  size: plenty\n"), {"site.yaml:3", "memory.size", "expected"});
    check_fails_saying({"check", folder.path() + "/absent.yaml"}, {"absent.yaml"});
}

TEST_CASE("a proxy that cannot start says why", "[cli]") {
    Origin origin(cacheable());
    const std::string any = "127.0.0.1:0";
    const std::string taken = "127.0.0.1:" + std::to_string(origin.port());

    check_fails_saying({"--listen", any, "--admin", any}, {"--origin"});
    check_fails_saying({"--listen", any, "--admin", any, "--origin", origin.url(), "--bogus"}, {"--bogus"});
    check_fails_saying({"--listen", taken, "--admin", any, "--origin", origin.url()}, {taken, "in use"});
}

TEST_CASE("a second proxy cannot take a share of the first one's port", "[cli]") {
    Origin origin(cacheable());
    Proxy first(origin);
    const std::string taken = "127.0.0.1:" + std::to_string(first.port());

    check_fails_saying({"--listen", taken, "--admin", "127.0.0.1:0", "--origin", origin.url()}, {taken});
}

TEST_CASE("SIGTERM fails the health check, finishes open requests and exits", "[cli]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin, "clients: {drain_timeout: 1m}");
    const Client idle(proxy);
    origin.hold();
    Crowd open(proxy, 5, "/");
    proxy.await_waiters(5);

    proxy.process().signal(SIGTERM);
    REQUIRE(eventually([&] { return !is_healthy(proxy); }));
    origin.release();

    CHECK(open.collect().bodies() == Tally{{"hello", 5}});
    CHECK(proxy.process().wait() == 0);
}

TEST_CASE("a request that never ends delays the exit only by the drain timeout", "[cli][deadlines]") {
    Origin origin(cacheable());
    Redis redis;
    Proxy proxy(origin, {redis.node()}, "clients: {drain_timeout: 200ms}");
    origin.hold();
    const Crowd stuck(proxy, 5, "/");
    proxy.await_waiters(5);

    CHECK(proxy.process().stop() == 0);
}
