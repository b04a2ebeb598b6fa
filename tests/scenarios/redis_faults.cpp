#include <functional>

#include "kit/json.hpp"
#include "kit/purging.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

struct Fault {
    std::string name;
    std::function<void(Redis&)> begin;
    std::function<void(Redis&)> end = [](Redis&) {};
};

std::function<void(Redis&)> commands(const std::vector<Arguments>& list) {
    return [list](Redis& redis) {
        for (const Arguments& words : list) redis.command(words);
    };
}

/// Runs the Lua for each `key` that holds a response.
std::function<void(Redis&)> for_each_entry(const std::string& lua) {
    return commands(
        {{"EVAL", "for _, key in ipairs(redis.call('KEYS', 'levee:c:*')) do " + lua + " end", "0"}});
}

const Fault dead{"dead", &Redis::kill, &Redis::restart};
const Fault frozen{"frozen", &Redis::freeze, &Redis::resume};
const Fault slow{"slow to run scripts", commands({{"CLIENT", "PAUSE", "60000", "WRITE"}}),
                 commands({{"CLIENT", "UNPAUSE"}})};
const Fault full{"full", commands({{"CONFIG", "SET", "maxmemory", "1"}}),
                 commands({{"CONFIG", "SET", "maxmemory", "0"}})};
const Fault evicting{
    "evicting", commands({{"CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "maxmemory", "1"}}), full.end};
const Fault read_only{"read-only", commands({{"CONFIG", "SET", "min-replicas-to-write", "1"}}),
                      commands({{"CONFIG", "SET", "min-replicas-to-write", "0"}})};
const Fault flushed{"flushed", commands({{"FLUSHALL"}, {"SCRIPT", "FLUSH"}})};
const Fault restarted{"restarted", &Redis::restart};
const Fault restored{"restored from a snapshot", [](Redis& redis) {
                         redis.command({"SAVE"});
                         redis.restart();
                     }};
const Fault wrong_password{
    "wrong password",
    commands({{"ACL", "SETUSER", "proxy", "resetpass", ">other"}, {"CLIENT", "KILL", "USER", "proxy"}}),
    commands({{"ACL", "SETUSER", "proxy", ">secret"}})};
const Fault cut_short{
    "values cut short",
    for_each_entry("redis.call('HSET', key, 'v', redis.call('HGET', key, 'v'):sub(1, -2))")};
const Fault mixed_up{"values under other keys",
                     for_each_entry("redis.call('COPY', redis.call('KEYS', 'levee:c:*')[1], 'first')"
                                    "redis.call('COPY', 'first', key, 'REPLACE')")};
const Fault wrong_type{"keys of another type",
                       for_each_entry("for _, kind in ipairs({'c', 'l', 't'}) do"
                                      "  local name = key:gsub(':c:', ':' .. kind .. ':') redis.call('DEL', "
                                      "name) redis.call('RPUSH', name, 'x') end")};

/// The node under a user of its own, so that the test keeps its access when the proxy loses it.
Node with_own_user(const Redis& redis) {
    redis.command({"ACL", "SETUSER", "proxy", "on", ">secret", "~*", "&*", "+@all"});
    return {redis.name(), "redis://proxy:secret@" + redis.port().address()};
}

const std::string impatient = memory_off + "redis: {timeout: 1s, lease: 2s}\n";

/// One of these is stored in pieces.
std::string body_of(const std::string& target) {
    static const std::string large = noise(1'200'000);
    return target.ends_with("/0") ? large + target : target;
}

void serve_bodies(Exchange& exchange) {
    exchange.respond(cacheable(body_of(exchange.request.target)));
}

/// Asks for them all at once. Returns how many came from Redis.
std::size_t check_served(const Proxy& proxy, const std::vector<std::string>& targets) {
    Crowd crowd;
    for (const std::string& target : targets) crowd.add(proxy, 1, target);
    const Responses responses = crowd.collect();
    for (std::size_t index = 0; index < targets.size(); ++index) {
        const Response& response = responses[index];
        CAPTURE(targets[index], response.status, response.body.size());
        REQUIRE((response.status == 200 && response.complete && response.body == body_of(targets[index])));
    }
    return responses.verdicts()[redis_hit];
}

void check_hits_recover(const Proxy& proxy, const std::vector<std::string>& targets) {
    CHECK(eventually([&] { return check_served(proxy, targets) == targets.size(); }));
}

std::size_t log_lines(Proxy& proxy, const std::string& text) {
    const std::string log = proxy.process().log();
    std::size_t count = 0;
    for (std::size_t at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++count;
    return count;
}

std::string health_of(const Proxy& proxy) {
    return text(admin_json(proxy, "/health").at("status"));
}

}  // namespace

TEST_CASE("no fault of a node causes an error or a wrong byte, and hits recover unaided", "[redis]") {
    const Fault fault = GENERATE(dead, frozen, slow, full, evicting, read_only, flushed, restarted, restored,
                                 wrong_password, cut_short, mixed_up, wrong_type);
    CAPTURE(fault.name);
    Origin origin(serve_bodies);
    Redis redis;
    Proxy proxy(origin, {fault.name == wrong_password.name ? with_own_user(redis) : redis.node()}, impatient);
    const auto known = numbered("/known/", 10);
    const auto fresh = numbered("/fresh/", 10);
    check_hits_recover(proxy, known);

    fault.begin(redis);
    check_served(proxy, known);
    check_served(proxy, fresh);
    fault.end(redis);

    check_hits_recover(proxy, known);
    check_hits_recover(proxy, fresh);
    CHECK(eventually([&] { return health_of(proxy) == "ok"; }));
}

TEST_CASE("a lasting fault shows in health, the metrics and one log line", "[redis]") {
    const auto [fault, line, reason] = GENERATE(table<Fault, std::string, std::string>({
        {dead, "redis node a is down", ""},
        {frozen, "redis node a is down", ""},
        {wrong_password, "redis node a is down", "WRONGPASS"},
        {full, "redis node a refuses commands", "OOM"},
        {read_only, "redis node a refuses commands", "NOREPLICAS"},
    }));
    CAPTURE(fault.name);
    Origin origin(serve_bodies);
    Redis redis;
    Proxy proxy(origin, {with_own_user(redis)}, impatient);

    fault.begin(redis);
    for (const std::string wave : {"/first/", "/second/"}) check_served(proxy, numbered(wave, 10));

    proxy.process().await_log(line);
    const std::string error = text(admin_json(proxy, "/health").at("redis").at(0).at("error"));
    CAPTURE(error);
    CHECK((!error.empty() && contains(error, reason)));
    CHECK(health_of(proxy) == "degraded");
    CHECK((node_metric(proxy, "levee_redis_up", redis) == 0 ||
           node_metric(proxy, "levee_redis_errors_total", redis) > 0));
    CHECK(log_lines(proxy, line) == 1);
    CHECK(log_lines(proxy, "secret") == 0);
}

TEST_CASE("lost or damaged data shows in health, the metrics and one log line", "[redis]") {
    const auto [fault, count, line] = GENERATE(table<Fault, std::string, std::string>({
        {flushed, "resets", "redis node a has lost"},
        {restarted, "resets", "redis node a has lost"},
        {restored, "resets", "redis node a has lost"},
        {cut_short, "corrupt", "redis node a holds damaged"},
    }));
    CAPTURE(fault.name);
    Origin origin(serve_bodies);
    Redis redis;
    Proxy proxy(origin, {redis.node()}, impatient);
    const auto pages = numbered("/", 10);
    check_hits_recover(proxy, pages);
    const std::string metric = "levee_redis_" + count + "_total";
    CHECK(node_metric(proxy, metric, redis) == 0);

    fault.begin(redis);
    check_hits_recover(proxy, pages);

    proxy.process().await_log(line);
    CHECK(node_metric(proxy, metric, redis) > 0);
    CHECK(number(admin_json(proxy, "/health").at("redis").at(0).at(count)) > 0);
    CHECK(log_lines(proxy, line) == 1);
}

TEST_CASE("Redis absent at start, up, silent and up again costs few requests the timeout", "[redis]") {
    Origin origin(serve_bodies);
    Redis redis;
    Link link(redis);
    link.cut();
    Proxy proxy(origin, {link.node()}, impatient);
    const auto pages = numbered("/", 30);
    check_served(proxy, pages);
    CHECK(health_of(proxy) == "degraded");
    link.heal();
    check_hits_recover(proxy, pages);
    const std::size_t lookups = node_metric(proxy, "levee_redis_reads_total", redis);

    link.silence();
    for (const std::string& page : pages) check_served(proxy, {page});

    CHECK(node_metric(proxy, "levee_redis_reads_total", redis) <= lookups + 1);
    link.heal();
    check_hits_recover(proxy, pages);
}

TEST_CASE("a proxy starts and stops while its node is frozen", "[redis]") {
    Origin origin(serve_bodies);
    Redis redis;
    Proxy earlier(origin, {redis.node()}, impatient);
    redis.freeze();

    Proxy later(origin, {redis.node()}, impatient);

    check_served(later, numbered("/", 10));
    CHECK(earlier.process().stop() == 0);
}

TEST_CASE("only one prober calls on a node that is down", "[redis]") {
    Origin origin(serve_bodies);
    Redis redis({.password = "secret"});
    const auto connections = [&] {
        const std::string stats = redis.command({"INFO", "stats"}).text;
        return std::stoi(stats.substr(stats.find(':', stats.find("total_connections_received")) + 1));
    };
    const int before = connections();
    Proxy proxy(origin, {Node{"a", "redis://:wrong@" + redis.port().address()}}, "redis: {probe_every: 1m}");

    check_served(proxy, numbered("/", 50));

    CHECK(connections() == before + 2);  // The other is this question.
}

TEST_CASE("a frozen node delays only the requests that were sent to it", "[redis]") {
    Origin origin(echo_target);
    Ring ring(3);
    Proxy proxy(origin, ring.nodes(), memory_off + "workers: 1\nredis: {timeout: 1m}");
    const std::string stuck = page_on(ring[0], proxy);
    const std::string hit = page_on(ring[1], proxy);
    const std::string miss = page_on(ring[2], proxy);
    await_fills(ring);
    for (const std::string& key : ring[2].entries()) ring[2].command({"DEL", key});

    ring[0].freeze();
    Crowd waiting(proxy, 1, stuck);
    proxy.await_waiters(1);

    CHECK(proxy.get(hit).verdict() == redis_hit);
    CHECK(proxy.get(miss).verdict() == stored);
    proxy.await_waiters(1);
    ring[0].resume();
    CHECK(waiting.collect().bodies() == Tally{{stuck, 1}});
}

TEST_CASE("the queue for a node that stops reading is capped, and dropped fills are counted", "[redis]") {
    const std::string body = noise(500'000);
    Origin origin(cacheable(body));
    Redis redis;
    Proxy proxy(origin, {redis.node()}, "{workers: 1, redis: {timeout: 1m, max_queue_size: 1MiB}}");
    origin.hold();
    Crowd crowd;
    for (const std::string& target : numbered("/", 60)) crowd.add(proxy, 1, target);
    origin.await_fetches(60);

    redis.freeze();
    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{body, 60}});
    // The sockets hold some megabytes too.
    CHECK(eventually([&] { return node_metric(proxy, "levee_redis_dropped_total", redis) >= 30; }));
    redis.resume();
    CHECK(eventually([&] { return !redis.entries().empty(); }));
    CHECK(redis.entries().size() <= 45);
}

TEST_CASE("tagged pages that have expired leave nothing in Redis", "[redis]") {
    Origin origin([](Exchange& exchange) {
        exchange.respond(marked("max-age=2").with("Surrogate-Key", tags_of(exchange.request.target)));
    });
    Redis redis;
    Proxy proxy(origin, {redis.node()}, "cache: {stale_if_error: 0}");
    const std::vector<std::string> bookkeeping = redis.keys("*");

    CHECK(get_each(proxy, numbered("/news/", 300)).verdicts() == Tally{{stored, 300}});

    CHECK(eventually([&] { return redis.keys("*") == bookkeeping; }));
    for (const std::string& key : bookkeeping)
        CHECK(std::stoi(redis.command({"MEMORY", "USAGE", key}).text) < 2000);
}

TEST_CASE("nodes that blip and come back empty do not swamp the origin", "[redis]") {
    Origin origin(serve_bodies);
    Ring ring(3);
    Links links(ring);
    Proxy proxy(origin, links.nodes(), memory_off + "origin: {max_concurrent: 20, queue_timeout: 1m}");
    const auto pages = numbered("/page", 100);
    check_hits_recover(proxy, pages);
    await_fills(ring);

    links.cut();
    ring[0].restart();
    origin.hold();
    Crowd crowd;
    for (const std::string& page : pages) crowd.add(proxy, 2, page);
    proxy.await_metric("levee_origin_queued", 80);
    links.heal();
    origin.release();

    CHECK(crowd.collect().statuses() == Tally{{"200", 200}});
    check_hits_recover(proxy, pages);
    CHECK(origin.peak_concurrency() <= 20);
}

TEST_CASE("one proxy takes over from a paused lease holder, whose late fill changes nothing",
          "[redis][fleet]") {
    Origin origin(
        [](Exchange& exchange) { exchange.respond(cacheable("v" + std::to_string(exchange.number))); });
    Redis redis;
    Fleet fleet(3, origin, {redis.node()}, memory_off + "redis: {lease: 2s}");
    origin.hold();
    Crowd early(fleet[0], 1, "/");
    origin.await_fetches(1);
    Crowd crowd(fleet[1], 5, "/");
    crowd.add(fleet[2], 5, "/");
    fleet.await_metric("levee_lease_waiters", 2);

    fleet[0].process().freeze();
    origin.release();
    CHECK(crowd.collect().bodies() == Tally{{"v2", 10}});
    fleet[0].process().resume();

    CHECK(early.collect().statuses() == Tally{{"200", 1}});
    CHECK(eventually([&] { return fleet[0].get("/").verdict() == redis_hit; }));
    for (Proxy& proxy : fleet) CHECK(proxy.get("/").body == "v2");
    CHECK(origin.fetches() == 2);
}
