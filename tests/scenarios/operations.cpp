#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

#include <sys/stat.h>

#include "kit/json.hpp"
#include "kit/scenario.hpp"
#include "kit/tls.hpp"

using namespace kit;

namespace {

/// A configuration file that a test rewrites.
class File {
public:
    explicit File(const Origin& origin, const std::string& more = "") { write(origin.url(), more); }

    void write(const std::string& origin, const std::string& more) {
        path_ = folder_.write("levee.yaml", "listen: 127.0.0.1:0\nadmin: {listen: 127.0.0.1:0}\norigin: " +
                                                origin + "\n" + more);
    }
    Arguments flags() const { return {"--config", path_}; }

private:
    Scratch folder_;
    std::string path_;
};

Response reload(const Proxy& proxy) {
    return proxy.admin().ask({"POST", "/reload"});
}

std::vector<std::string> lines_of(const std::string& path) {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
}

std::vector<std::string> await_lines(const std::string& path, std::size_t count) {
    await_count("lines in the log", count, [&] { return lines_of(path).size(); });
    return lines_of(path);
}

std::string urls(const Origin& one, const Origin& other) {
    return "[" + one.url() + ", " + other.url() + "]";
}

void echo_or_tunnel(Exchange& exchange) {
    if (!exchange.request.has("Upgrade")) return echo_target(exchange);
    exchange.write_raw(
        "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    for (std::string bytes; !(bytes = exchange.socket().read_some()).empty();) exchange.write_raw(bytes);
    exchange.close();
}

}  // namespace

TEST_CASE("a reload applies new routes to open connections, and keeps the cache", "[reload]") {
    Origin origin(echo_target);
    File file(origin);
    Proxy proxy(file.flags());
    Client client(proxy);
    client.get("/kept");
    client.get("/account");

    file.write(origin.url(), "routes: [{path: /account, bypass: true}]");
    proxy.process().signal(SIGHUP);
    proxy.process().await_log("reloaded");

    CHECK(client.get("/kept").verdict() == memory_hit);
    CHECK(client.get("/account").verdict() == "fwd=bypass; detail=route");
}

TEST_CASE("a request under way ends on the origin that it began with", "[reload]") {
    Origin before(cacheable("before"));
    Origin after(cacheable("after"));
    File file(before);
    Proxy proxy(file.flags());
    before.hold();
    Crowd early(proxy, 3, "/early");
    proxy.await_waiters(3);

    file.write(after.url(), "");
    REQUIRE(reload(proxy).status == 200);
    before.release();

    CHECK(early.collect().bodies() == Tally{{"before", 3}});
    CHECK(proxy.get("/late").body == "after");
}

TEST_CASE("a bad file changes nothing and says why", "[reload]") {
    const auto [mistake, reason] = GENERATE(
        table<std::string, std::string>({{"memory: {sise: 1m}", "levee.yaml:5: memory.sise"},
                                         {"access_log: /no/such/folder/log", "cannot open the access log"}}));
    Origin origin(echo_target);
    File file(origin);
    Proxy proxy(file.flags());
    proxy.get("/");

    file.write(origin.url(), "routes: [{path: /, bypass: true}]\n" + mistake);
    const Response refusal = reload(proxy);

    CHECK(refusal.status == 400);
    CHECK(contains(refusal.body, reason));
    CHECK(proxy.get("/").verdict() == memory_hit);
}

TEST_CASE("a setting that needs a restart says so, and the rest apply", "[reload]") {
    Origin origin(echo_target);
    File file(origin);
    Proxy proxy(file.flags());

    file.write(origin.url(), "memory: {size: 1m}\nhealth_path: /up");
    Process command(levee_binary(),
                    {"reload", "--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())});

    CHECK(command.wait() == 0);
    CHECK(command.log() == "reloaded       yes\nneeds_restart  memory.size\n");
    CHECK(proxy.metric("levee_memory_limit_bytes") == std::size_t{256} << 20U);
    CHECK(proxy.get("/up").body == "ok\n");
}

TEST_CASE("100 reloads, some invalid, drop no tunnel, entry or connection", "[reload]") {
    Origin origin(echo_or_tunnel);
    File file(origin);
    Proxy proxy(file.flags());
    Client client(proxy);
    client.get("/kept");
    Client tunnel(proxy);
    tunnel.send({"GET", "/socket", {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}}});
    REQUIRE(tunnel.receive_head().status == 101);

    for (const std::string& path : numbered("/route", 100)) {
        const bool valid = !path.ends_with('3');
        file.write(origin.url(),
                   "routes: [{path: " + path + ", bypass: " + (valid ? "true" : "perhaps") + "}]");
        REQUIRE(reload(proxy).status == (valid ? 200 : 400));
        tunnel.send_raw("x");
        REQUIRE(tunnel.socket().read_some() == "x");
        REQUIRE(client.get("/kept").verdict() == memory_hit);
    }
    CHECK(origin.fetches() == 2);
}

TEST_CASE("the health check fails while the listener still serves, for the drain delay", "[reload]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "clients: {drain_delay: 1h}");

    proxy.process().signal(SIGTERM);
    proxy.process().await_log("finishing");

    CHECK(proxy.get("/.levee/health").status == 503);
    CHECK(proxy.get("/page").body == "/page");
}

TEST_CASE("draining serves the clients that were still in the listener's backlog", "[reload]") {
    Origin origin(cacheable("hello"));
    Proxy proxy(origin, "workers: 1\nclients: {max_connections: 1}");
    origin.hold();
    Crowd crowd(proxy, 10, "/");
    proxy.await_waiters(1);

    proxy.process().signal(SIGTERM);
    proxy.await_waiters(10);
    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"hello", 10}});
    CHECK(proxy.process().wait() == 0);
}

TEST_CASE("requests go to the least busy server", "[origins]") {
    Origin busy(marked("no-store", "busy"));
    Origin idle(marked("no-store", "idle"));
    Proxy proxy(busy, "workers: 1\norigin: {urls: " + urls(busy, idle) + "}");
    busy.hold();
    idle.hold();
    Crowd waiting(proxy, 1, "/1");
    waiting.add(proxy, 1, "/2");
    busy.await_fetches(1);
    idle.await_fetches(1);
    idle.release();
    proxy.await_waiters(1);

    CHECK(get_each(proxy, numbered("/more", 6)).bodies() == Tally{{"idle", 6}});
    busy.release();
}

TEST_CASE("a server that dies fails no GET, not even those that it had taken", "[origins]") {
    Origin dying(cacheable("dying"));
    Origin living(cacheable("living"));
    Proxy proxy(dying, "workers: 1\norigin: {urls: " + urls(dying, living) + "}");
    dying.hold();
    living.hold();
    Crowd crowd;
    for (const std::string& target : numbered("/", 10)) crowd.add(proxy, 1, target);
    dying.await_fetches(5);

    dying.stop();
    living.release();

    CHECK(crowd.collect().bodies() == Tally{{"living", 10}});
    CHECK(get_each(proxy, numbered("/later", 10)).bodies() == Tally{{"living", 10}});
}

TEST_CASE("a server that fails its health check gets no requests until it passes", "[origins]") {
    std::atomic<int> health = 503;
    Origin sick([&](Exchange& exchange) {
        exchange.respond(exchange.request.target == "/up" ? Response{health} : cacheable("sick"));
    });
    Origin well(cacheable("well"));
    Proxy proxy(sick, "origin: {urls: " + urls(sick, well) +
                          ", health_check: {path: /up, every: 20ms, timeout: 20s}}");
    proxy.process().await_log("fails its health check: /up answers 503");

    CHECK(text(admin_json(proxy, "/health").at("status")) == "degraded");
    CHECK(get_each(proxy, numbered("/", 10)).bodies() == Tally{{"well", 10}});

    health = 200;
    proxy.process().await_log("passes its health check");
    CHECK(get_each(proxy, numbered("/again", 10)).bodies() == Tally{{"sick", 5}, {"well", 5}});
}

TEST_CASE("health checks follow the origins through reloads", "[origins]") {
    Origin first(cacheable());
    Origin second(cacheable());
    const auto checked = [](const Origin& origin) {
        return "{urls: '" + origin.url() + "', health_check: {path: /up, every: 10ms, timeout: 20s}}";
    };
    File file(first);
    file.write(checked(first), "");
    Proxy proxy(file.flags());
    REQUIRE(eventually([&] { return first.fetches() > 0; }));

    file.write(checked(second), "");
    REQUIRE(reload(proxy).status == 200);
    const std::size_t before = first.fetches();
    REQUIRE(eventually([&] { return second.fetches() > 10; }));
    CHECK(first.fetches() <= before + 1);  // One may have been under way.

    file.write(checked(first), "");
    REQUIRE(reload(proxy).status == 200);
    CHECK(eventually([&] { return first.fetches() > before + 1; }));
}

TEST_CASE("the access log has a JSON line for each request, whatever the client wrote", "[access_log]") {
    const Scratch folder;
    const std::string path = folder.path() + "/log";
    Origin origin(cacheable("12345"));
    Proxy proxy(origin, "workers: 1\naccess_log: " + path);
    proxy.get("/a?\"b\\", {{"User-Agent", "\"}\t\xff"}, {"Authorization", "Bearer secret"}});
    proxy.get("/a?\"b\\");

    const std::vector<std::string> lines = await_lines(path, 2);
    const Json miss = boost::json::parse(lines[0]);
    CHECK(text(miss.at("target")) == "/a?\"b\\");
    CHECK(text(miss.at("user_agent")) == "\"}\t\u00ff");
    CHECK(text(miss.at("cache")) == stored);
    CHECK(number(miss.at("status")) == 200);
    CHECK(number(miss.at("bytes")) == 5);
    CHECK_FALSE(contains(lines[0], "secret"));
    CHECK(text(boost::json::parse(lines[1]).at("cache")).starts_with("hit;"));
}

TEST_CASE("the access log can be in the combined format, and is rotated by a reload", "[access_log]") {
    const Scratch folder;
    const std::string path = folder.path() + "/log";
    Origin origin(cacheable("12345"));
    Proxy proxy(origin, "access_log: {format: combined, path: " + path + "}");
    proxy.get("/first", {{"User-Agent", "a \"quoted\" name"}});
    const std::string line = await_lines(path, 1).front();
    CHECK(line.starts_with("127.0.0.1 - - ["));
    CHECK(line.ends_with(R"( +0000] "GET /first HTTP/1.1" 200 5 "-" "a \x22quoted\x22 name")"));

    std::filesystem::rename(path, path + ".1");
    REQUIRE(reload(proxy).status == 200);
    proxy.get("/second");

    CHECK(contains(await_lines(path, 1).front(), "/second"));
    CHECK(lines_of(path + ".1").size() == 1);
}

TEST_CASE("the combined log and the origin's Via name the client's version of HTTP", "[access_log]") {
    const auto [flag, version] = GENERATE(
        table<std::string, std::string>({{"--http1.0", "1.0"}, {"--http1.1", "1.1"}, {"--http2", "2.0"}}));
    const Scratch folder;
    const std::string path = folder.path() + "/log";
    Origin origin(cacheable());
    const Certificate certificate;
    SecureProxy proxy(origin, certificate, "access_log: {format: combined, path: " + path + "}");

    REQUIRE(proxy.curl("/", {flag}).output == "hello");

    CHECK(origin.last_request().header("Via") == version + " levee");
    CHECK(contains(await_lines(path, 1).front(), "\"GET / HTTP/" + version + "\" 200"));
}

TEST_CASE("an access log that nobody reads holds up no request", "[access_log]") {
    const Scratch folder;
    const std::string path = folder.path() + "/pipe";
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
    const std::fstream never_read(path);
    Origin origin(cacheable());
    Proxy proxy(origin, "access_log: " + path);
    Client client(proxy);

    for (int request = 0; request < 600; ++request)
        REQUIRE(client.get("/", {{"Referer", std::string(30'000, 'r')}}).status == 200);

    CHECK(eventually([&] { return proxy.metric("levee_access_log_dropped_total") > 0; }));
}

TEST_CASE("the histograms count the requests that waited", "[admin]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    get_each(proxy, {"/a", "/b", "/a"});

    proxy.await_metric("levee_wait_seconds_count", 2);
    CHECK(proxy.metric(labelled("levee_origin_wait_seconds_bucket", "le", "+Inf")) == 2);
}

TEST_CASE("levee status sums the proxy up, and its exit status tells whether all is well", "[admin]") {
    Origin origin(echo_target);
    Redis redis;
    Proxy proxy(origin, {redis.node()});
    get_each(proxy, {"/a", "/a", "/a", "/a"});
    const Arguments status{"status", "--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())};

    Process well(levee_binary(), status);
    CHECK(well.wait() == 0);
    CHECK(contains(well.log(), "hits           75.0% in memory, 0.0% in Redis\n"));
    CHECK(contains(well.log(), "ring: version 1, active\n"));

    redis.kill();
    proxy.await_node_down("a");
    Process degraded(levee_binary(), status);
    CHECK(degraded.wait() == 3);
    CHECK(contains(degraded.log(), "trouble        redis node a: "));
}

TEST_CASE("levee top shows rates, not what came before it began", "[admin]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    get_each(proxy, {"/a", "/a"});

    Process top(levee_binary(),
                {"top", "-n", "1", "--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())});

    CHECK(top.wait() == 0);
    CHECK(contains(top.log(), "requests       0/s"));
    CHECK(contains(top.log(), "memory         1 entries"));
}

TEST_CASE("every command has help, prints JSON, and tells a failure from a wrong command line", "[cli]") {
    const auto command =
        GENERATE(Arguments{"status"}, Arguments{"top", "-n", "1"}, Arguments{"explain", "/"},
                 Arguments{"purge", "/"}, Arguments{"ring"}, Arguments{"queue"}, Arguments{"reload"});
    CAPTURE(command);
    const auto run = [&](const Arguments& more) {
        Arguments arguments = command;
        arguments.insert(arguments.end(), more.begin(), more.end());
        return run_program(levee_binary(), arguments);
    };
    Origin origin(echo_target);
    Proxy proxy(origin);
    const Port unused;

    CHECK(contains(run({"--help"}).output, "--admin"));
    const Outcome answer = run({"--json", "--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())});
    CHECK(answer.exit_code == 0);
    CHECK(boost::json::parse(answer.output).is_object());
    CHECK(run({"--admin", unused.address()}).exit_code == 1);
    CHECK(run({"--admin", unused.address(), "--bogus"}).exit_code == 2);
}

TEST_CASE("levee check prints JSON too", "[cli]") {
    const Scratch folder;
    const std::string file = folder.write("levee.yaml", "origin: 127.0.0.1:1");

    const Outcome checked = run_program(levee_binary(), {"check", "--json", file});

    CHECK(checked.output == R"({"file":")" + file + "\",\"ok\":true}\n");
}

TEST_CASE("a page of another site cannot drive the admin listener", "[admin]") {
    Origin origin(echo_target);
    Proxy proxy(origin);
    proxy.get("/");
    const auto purge_from = [&](const std::string& page) {
        const Fields fields{{"Host", "localhost:1"}, {"Origin", page}, {"Content-Type", "text/plain"}};
        return proxy.admin().ask({"POST", "/purge", fields, R"({"all": true})"}).status;
    };

    for (const char* page : {"https://other.test", "http://localhost:2", "null"})
        CHECK(purge_from(page) == 403);
    CHECK(proxy.get("/").verdict() == memory_hit);
    CHECK(purge_from("http://localhost:1") == 200);
}

TEST_CASE("the dashboard's page needs no token, but its data does", "[admin]") {
    Origin origin(echo_target);
    Proxy proxy(origin, "admin: {token: secret}");

    const Response page = proxy.admin().get("/");

    CHECK(contains(page.body, "<title>Levee</title>"));
    CHECK(page.header("Content-Security-Policy").starts_with("default-src 'self'"));
    CHECK(proxy.admin().get("/dashboard.js").status == 200);
    CHECK(proxy.admin().get("/status").status == 401);
}
