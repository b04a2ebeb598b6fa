#include <arpa/inet.h>
#include <rapidcheck.h>
#include <sched.h>

#include "config/environment.hpp"
#include "config/units.hpp"
#include "kit/catch.hpp"
#include "unit/config/loading.hpp"

namespace levee::config {
namespace {

using Texts = std::vector<std::string>;
using Lifetimes = std::map<int, Duration>;

Texts servers_of(const Origin& origin) {
    Texts servers;
    for (const Address& server : origin.servers) servers.push_back(server.text());
    return servers;
}

RedisNode node_at(const std::string& url) {
    return load({.origin = {"app:80"}, .redis = {url}}).redis.nodes.at(0);
}

bool trusts(const std::string& range, const char* ipv6) {
    IpAddress address{};
    REQUIRE(::inet_pton(AF_INET6, ipv6, address.data()) == 1);
    return loaded("trusted_proxies: " + range).trusted_proxies.at(0).contains(address);
}

TEST_CASE("an origin is enough") {
    const Config config = load(with_origin());
    CHECK(config.listen.text() == "127.0.0.1:8080");
    CHECK(config.admin.listen.text() == "127.0.0.1:8081");
    CHECK(config.workers == usable_cpus());
    CHECK(config.memory_size == 256 * MiB);
    REQUIRE(config.origins.size() == 1);
    CHECK(servers_of(config.origins[0]) == Texts{"app:3000"});
    REQUIRE(config.routes.size() == 1);
    CHECK(config.routes[0].name == "default");
    CHECK(config.routes[0].policy_hash == policy::hash_policy({}));
}

TEST_CASE("every setting of the process reaches its member") {
    const Config config = loaded(R"(
listen: 10.0.0.1:80
workers: 3
health_path: /healthz
admin: {listen: ":9000", token: s3cret}
memory: {size: 0}
origin: {urls: [a:1, b:2], max_concurrent: 1, max_queued: 2, max_passed: 3, queue_timeout: 1s,
         connect_timeout: 2s, timeout: 3s, stream_timeout: 4s, idle_timeout: 5s}
clients: {max_connections: 7, max_target_size: 1k, max_head_size: 2k, max_body_size: 3k, max_spool_size: 4k,
          spool_directory: /spool, head_timeout: 6s, timeout: 7s, idle_timeout: 8s, drain_timeout: 9s}
redis: {nodes: [r:1, {url: r:2, name: b, weight: 5}], copies: 2, namespace: shop, timeout: 10ms,
        probe_every: 2s, lease: 3s, max_queue_size: 1m}
hot_keys: {threshold: 600/m, copies: 4, cool_after: 1m}
)",
                                 {});
    CHECK(config.listen.text() == "10.0.0.1:80");
    CHECK(config.workers == 3);
    CHECK(config.health_path == "/healthz");
    CHECK(config.admin.listen.text() == "0.0.0.0:9000");
    CHECK(config.admin.token == "s3cret");
    CHECK(config.memory_size == 0);
    CHECK(config.origins.at(0) == Origin{.servers = {{"a", 1}, {"b", 2}},
                                         .max_concurrent = 1,
                                         .max_queued = 2,
                                         .queue_timeout = 1s,
                                         .max_passed = 3,
                                         .connect_timeout = 2s,
                                         .timeout = 3s,
                                         .stream_timeout = 4s,
                                         .idle_timeout = 5s});

    const Clients& clients = config.clients;
    CHECK(clients.max_connections == 7);
    CHECK(clients.max_target_size == 1 * KiB);
    CHECK(clients.max_head_size == 2 * KiB);
    CHECK(clients.max_body_size == 3 * KiB);
    CHECK(clients.max_spool_size == 4 * KiB);
    CHECK(clients.spool_directory == "/spool");
    CHECK(clients.head_timeout == 6s);
    CHECK(clients.timeout == 7s);
    CHECK(clients.idle_timeout == 8s);
    CHECK(clients.drain_timeout == 9s);

    const Redis& redis = config.redis;
    REQUIRE(redis.nodes.size() == 2);
    CHECK(redis.nodes[0].name == "r:1");
    CHECK(redis.nodes[0].weight == 1);
    CHECK(redis.nodes[1].name == "b");
    CHECK(redis.nodes[1].weight == 5);
    CHECK(redis.copies == 2);
    CHECK(redis.key_namespace == "shop");
    CHECK(redis.timeout == 10ms);
    CHECK(redis.probe_every == 2s);
    CHECK(redis.lease == 3s);
    CHECK(redis.max_queue_size == 1 * MiB);

    CHECK(config.hot_keys.threshold == 10);
    CHECK(config.hot_keys.copies == 4);
    CHECK(config.hot_keys.cool_after == 1min);
}

TEST_CASE("every cache rule reaches its member") {
    const policy::Rules rules = loaded(R"(
cache:
  default_ttl: {200: 1m, "404": 5s}
  ttl_jitter: 25%
  early_refresh: off
  stale_while_revalidate: 1h30m
  stale_if_error: 0
  ignore_cookies: all
  ignore_query: [utm_*, fbclid]
  sort_query: Yes
  harmless_headers: X-User-*
  key_headers: [X-Country]
  key_cookies: [Lang]
  client_cache_control: TRUE
  compress: no
  max_variants: 8
  max_object_size: 10 MB
  stream_uploads: on
  request_headers: {set: {X-From: levee 1}}
  response_headers: {remove: [X-Powered-By]}
)")
                                    .routes.at(0)
                                    .rules;
    CHECK(rules.default_ttl == Lifetimes{{200, 1min}, {404, 5s}});
    CHECK(rules.ttl_jitter == 0.25);
    CHECK_FALSE(rules.early_refresh);
    CHECK(rules.stale_while_revalidate == 90min);
    CHECK(rules.stale_if_error == 0s);
    CHECK(rules.ignore_cookies == Texts{"*"});
    CHECK(rules.ignore_query == Texts{"utm_*", "fbclid"});
    CHECK(rules.sort_query);
    CHECK(rules.harmless_headers == Texts{"x-user-*"});
    CHECK(rules.key_headers == Texts{"x-country"});
    CHECK(rules.key_cookies == Texts{"Lang"});
    CHECK(rules.client_cache_control);
    CHECK_FALSE(rules.compress);
    CHECK(rules.max_variants == 8);
    CHECK(rules.max_object_size == 10 * MiB);
    CHECK(rules.stream_uploads);
    CHECK(rules.request_headers.set == decltype(rules.request_headers.set){{"X-From", "levee 1"}});
    CHECK(rules.response_headers.remove == Texts{"x-powered-by"});
}

TEST_CASE("routes build on the general rules, wherever those stand in the file") {
    const auto routes = loaded(R"(
routes:
  - {host: [Example.com., "*.example.com"], path: /account/*, bypass: true}
  - {extension: [css, .js], ignore_query: all}
  - {host: api.test, default_ttl: {404: 1s}, ignore_query: none}
cache: {default_ttl: 30s, ignore_query: fbclid}
)")
                            .routes;
    REQUIRE(routes.size() == 4);
    const policy::Route& fallback = routes[3];
    CHECK(fallback.name == "default");
    CHECK((fallback.hosts.empty() && fallback.paths.empty() && !fallback.bypass));
    CHECK(fallback.rules.default_ttl ==
          Lifetimes{{200, 30s}, {203, 30s}, {204, 30s}, {300, 30s}, {301, 30s}, {308, 30s}});

    CHECK(routes[0].name == "example.com,*.example.com /account/*");
    CHECK(routes[0].hosts == Texts{"example.com", "*.example.com"});
    CHECK(routes[0].bypass);
    CHECK(routes[0].rules.ignore_query == Texts{"fbclid"});
    CHECK(routes[0].policy_hash == fallback.policy_hash);

    CHECK(routes[1].name == "*.css,*.js");
    CHECK(routes[1].paths.at(1).matches("/app/main.js"));
    CHECK(routes[1].rules.ignore_query == Texts{"*"});
    CHECK(routes[1].rules.default_ttl == fallback.rules.default_ttl);

    CHECK(routes[2].name == "api.test");
    CHECK(routes[2].rules.ignore_query.empty());
    CHECK(routes[2].rules.default_ttl == Lifetimes{{404, 1s}});
    CHECK(routes[2].policy_hash != fallback.policy_hash);
}

TEST_CASE("a route's origin builds on the general one, and equal origins are one") {
    const Config config = loaded(R"(
origin: {urls: app:1, max_concurrent: 9}
routes:
  - {path: /a, origin: files:2}
  - {path: /b, origin: "http://files:2/"}
  - {path: /c, origin: {timeout: 5m}}
  - {path: /d, origin: app:1}
)",
                                 {});
    std::vector<std::size_t> indexes;
    for (const auto& route : config.routes) indexes.push_back(route.origin);
    CHECK(indexes == std::vector<std::size_t>{1, 1, 2, 0, 0});
    CHECK(config.origins.at(1) == Origin{.servers = {{"files", 2}}, .max_concurrent = 9});
    CHECK(config.origins.at(2) == Origin{.servers = {{"app", 1}}, .max_concurrent = 9, .timeout = 5min});
}

TEST_CASE("flags override the file, and leave the rest of it alone") {
    const Config config =
        loaded(R"(
listen: 1
admin: {listen: 2, token: t}
origin: {urls: old:1, timeout: 9s}
redis: {nodes: old:2, copies: 2}
)",
               {.origin = {"a:1", "b:2"}, .listen = "3", .admin = ":4", .redis = {"c:3", "d:4"}});
    CHECK(config.listen.text() == "127.0.0.1:3");
    CHECK(config.admin.listen.text() == "0.0.0.0:4");
    CHECK(config.origins.at(0) == Origin{.servers = {{"a", 1}, {"b", 2}}, .timeout = 9s});
    REQUIRE(config.redis.nodes.size() == 2);
    CHECK(config.redis.nodes[0].name == "c:3");
    CHECK(config.redis.copies == 2);
}

TEST_CASE("listen addresses come out as IP addresses") {
    const auto [written, address] = GENERATE(table<std::string, std::string>({
        {"10.1.2.3:80", "10.1.2.3:80"},
        {":80", "0.0.0.0:80"},
        {"'*:80'", "0.0.0.0:80"},
        {"80", "127.0.0.1:80"},
        {"LocalHost:80", "127.0.0.1:80"},
        {"'[::1]:80'", "[::1]:80"},
        {"'[::]:80'", "[::]:80"},
        {"127.0.0.1:0", "127.0.0.1:0"},
    }));
    CHECK(loaded("listen: " + written).listen.text() == address);
}

TEST_CASE("loopback needs no admin token, and port 0 may be taken twice") {
    const auto address = GENERATE(as<std::string>(), "0", "127.8.8.8:0", "'[::1]:0'");
    CHECK(refusal("listen: 0\nadmin:\n  listen: " + address) == "accepted");
}

TEST_CASE("origin URLs") {
    const auto [written, address] = GENERATE(table<std::string, std::string>({
        {"http://app", "app:80"},
        {"HTTP://App:3000/", "app:3000"},
        {"localhost:3000", "localhost:3000"},
        {"http://my_app.internal:1", "my_app.internal:1"},
        {"http://[::1]:3000", "[::1]:3000"},
        {"10.0.0.1:3000", "10.0.0.1:3000"},
        {"http://10.0.0.1.example.com:81", "10.0.0.1.example.com:81"},
    }));
    CHECK(servers_of(loaded("origin: " + written, {}).origins.at(0)) == Texts{address});
}

TEST_CASE("Redis URLs") {
    const RedisNode full = node_at("redis://app%40x:p%40ss%2F+:w@cache:7000/3");
    CHECK(full.user == "app@x");
    CHECK(full.password == "p@ss/+:w");
    CHECK(full.database == 3);
    CHECK(full.name == "cache:7000");
    CHECK(full.url() == "redis://app%40x@cache:7000/3");

    CHECK(node_at("redis://cache/").url() == "redis://cache:6379");
    CHECK(node_at("[::1]:7000").url() == "redis://[::1]:7000");
    for (const char* url : {"redis://:secret@cache", "redis://secret@cache"}) {
        CHECK(node_at(url).password == "secret");
        CHECK(node_at(url).url() == "redis://cache:6379");
    }
}

TEST_CASE("trusted proxies") {
    CHECK(trusts("10.1.2.3", "::ffff:10.1.2.3"));
    CHECK_FALSE(trusts("10.1.2.3", "::ffff:10.1.2.2"));
    CHECK(trusts("172.16.0.1/12", "::ffff:172.31.255.255"));
    CHECK_FALSE(trusts("172.16.0.1/12", "::ffff:172.32.0.0"));
    CHECK(trusts("0.0.0.0/0", "::ffff:192.0.2.1"));
    CHECK_FALSE(trusts("0.0.0.0/0", "2001:db8::1"));
    CHECK(trusts("fc00::/7", "fd12::1"));
    CHECK_FALSE(trusts("fc00::/7", "fe80::1"));
    CHECK(trusts("::1", "::1"));
}

TEST_CASE("quantities as people type them") {
    for (const char* text : {"256MB", "256 MiB", "256m", "256Mi", "0.25g", "262144 kb", "268435456B"}) {
        CHECK(parse_size(text) == 256 * MiB);
    }
    for (const char* text : {"1h30m", "1h 30m", "90min", "1.5 Hours", "5400s", "5400000ms"}) {
        CHECK(parse_duration(text) == 90min);
    }
    for (const char* text : {"100/s", "6000/m", "100 / sec", "360000/h"}) CHECK(parse_rate(text) == 100);
    CHECK(parse_percentage("12.5 %") == 0.125);

    for (const char* text : {"", "5", "-1m", "m", "1..5m", "1,5m", "1e3m", "1m30", "infm", "5 parsecs"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_duration(text));
        CHECK_FALSE(parse_size(text));
    }
    CHECK_FALSE(parse_duration("1M"));

    CHECK(rc::check("what a message prints can be typed", [](std::uint16_t number, std::uint8_t scale) {
        const std::uint64_t size = std::uint64_t{number} << (scale % 32);
        RC_ASSERT(parse_size(format_size(size)) == size);
        const Duration duration = Duration(number) * (scale * 1000 + scale % 2);
        RC_ASSERT(parse_duration(format_duration(duration)) == duration);
    }));
}

TEST_CASE("files as people save them") {
    const auto yaml =
        GENERATE(as<std::string>(), "memory:\r\n  size: 1GiB\r\n", "# old\rmemory:\r  size: 1GiB\r",
                 "\xEF\xBB\xBFmemory:\n  size: 1GiB", "---\nmemory:\n    size:\t'1GiB'  # plenty\n...\n",
                 "memory: {size: 1GiB}\n---\n", "{\n\t\"memory\": {\"size\": \"1GiB\"}\n}\n",
                 "memory:\n  size: |\n    1GiB\n",
                 "admin:\nredis:\n  nodes:\ncache: {}\nroutes:\nclients: ~\nmemory: {size: 1GiB}\n");
    CAPTURE(yaml);
    CHECK(loaded(yaml).memory_size == 1 * GiB);
}

TEST_CASE("an empty file leaves everything to the flags") {
    const auto yaml = GENERATE(as<std::string>(), "", "\n", "# nothing yet\n", "---\n", "\xEF\xBB\xBF");
    CHECK(servers_of(loaded(yaml).origins.at(0)) == Texts{"app:3000"});
}

TEST_CASE("a map's own keys beat merged ones, and earlier merges beat later ones") {
    const auto rules = loaded(R"(
x-first: &first {max_variants: 1, stale_if_error: 1s}
x-second: &second {<<: {compress: no}, stale_if_error: 2s}
cache:
  <<: [*first, *second]
  max_variants: 3
)")
                           .routes.at(0)
                           .rules;
    CHECK(rules.max_variants == 3);
    CHECK(rules.stale_if_error == 1s);
    CHECK_FALSE(rules.compress);
}

TEST_CASE("variables") {
    ::setenv("LEVEE_TEST_SET", "${one}", 1);
    ::setenv("LEVEE_TEST_EMPTY", "", 1);
    ::setenv("LEVEE_TEST_LINE", "abc\n", 1);
    CHECK(expand_variables("a${LEVEE_TEST_SET}b${LEVEE_TEST_SET:-x}") == "a${one}b${one}");
    CHECK(expand_variables("${LEVEE_TEST_UNSET:-http://a:1}") == "http://a:1");
    CHECK(expand_variables("${LEVEE_TEST_EMPTY:-x}${LEVEE_TEST_EMPTY}") == "x");
    CHECK(expand_variables("$${HOME} $HOME $$ $") == "${HOME} $HOME $$ $");

    CHECK(loaded("workers: ${LEVEE_TEST_UNSET:-5}").workers == 5);
    CHECK(loaded("admin:\n  token: ${LEVEE_TEST_LINE}").admin.token == "abc");
    CHECK(loaded("redis:\n  nodes: ${LEVEE_TEST_UNSET:-}").redis.nodes.empty());
}

TEST_CASE("the CPU quota is the tightest on the way to the process's cgroup") {
    const Scratch root;
    CHECK_FALSE(cpu_quota(root.path()));
    root.write("proc/self/cgroup", "1:cpu:/other\n0::/pods/levee\n");
    root.write("sys/fs/cgroup/pods/levee/cpu.max", "max 100000\n");
    CHECK_FALSE(cpu_quota(root.path()));
    root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
    CHECK(cpu_quota(root.path()) == 8U);
    root.write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
    root.write("sys/fs/cgroup/pods/levee/cpu.max", "400000 100000\n");
    CHECK(cpu_quota(root.path()) == 3U);
}

TEST_CASE("workers follow the CPU affinity") {
    cpu_set_t all;
    REQUIRE(::sched_getaffinity(0, sizeof all, &all) == 0);
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    REQUIRE(::sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(loaded("").workers == 1);
    CHECK(loaded("workers: auto").workers == 1);
    REQUIRE(::sched_setaffinity(0, sizeof all, &all) == 0);
}

}  // namespace
}  // namespace levee::config
