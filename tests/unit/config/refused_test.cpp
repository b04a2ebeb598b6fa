#include <fmt/format.h>
#include <rapidcheck.h>

#include "kit/catch.hpp"
#include "unit/config/loading.hpp"

namespace levee::config {
namespace {

struct Mistake {
    std::string yaml;
    std::string place;  ///< What follows the file's name.
    std::string advice;
};

void check_refusals(const std::vector<Mistake>& mistakes) {
    for (const auto& [yaml, place, advice] : mistakes) {
        const std::string message = refusal(yaml);
        CAPTURE(yaml, message);
        CHECK(message.starts_with("levee.yaml:" + place + ": expected "));
        CHECK(message.contains(", got "));
        CHECK(message.contains(advice));
    }
}

TEST_CASE("a message gives the file, the line, the key, and what was expected") {
    CHECK(refusal("\nmemory:\n  sise: 1GiB\n") ==
          R"(levee.yaml:3: memory.sise: expected a known key, got "sise"; did you mean "size"?)");
    CHECK(refusal("redis:\r\n  nodes:\r\n    - a:1\r\n    - url: b:1\r\n      weight: 101\r\n") ==
          R"(levee.yaml:5: redis.nodes[1].weight: expected a whole number from 1 to 100, got "101")");
    CHECK(refusal("workers: 1\n\nworkers: 2\n") ==
          "levee.yaml:3: workers: expected each key once, got this one on line 1 too");
    CHECK(refusal("workers: 1\n", {}) ==
          "levee.yaml:1: origin: expected the URL of the backend to cache, got none");
}

TEST_CASE("a flag's message names the flag") {
    CHECK(refusal(Flags{}) == "--origin: expected the URL of the backend to cache, got none");
    CHECK(
        refusal(Flags{.origin = {"http://app/x"}}) ==
        R"(--origin: expected a URL such as http://127.0.0.1:3000, got "http://app/x"; a path is not supported, as requests keep their own)");
    CHECK(
        refusal("", {.origin = {"a:1"}, .listen = "80800"}).starts_with("--listen: expected an IP address"));
    CHECK(refusal("", {.origin = {"a:1"}, .listen = "8081"})
              .starts_with("--listen: expected an address of its own"));
    CHECK(refusal("", {.origin = {"a:1"}, .admin = ":9000"})
              .starts_with("--admin: expected a loopback address"));
    CHECK(refusal("", {.origin = {"a:1"}, .redis = {"r:1", "r:1"}})
              .starts_with("--redis: expected a name of its own"));
}

TEST_CASE("unknown keys") {
    check_refusals({
        {"orgin: a:1", "1: orgin", "did you mean \"origin\"?"},
        {"Listen: 80", "1: Listen", "did you mean \"listen\"?"},
        {"cache:\n  default-ttl: 1s", "2: cache.default-ttl", "did you mean \"default_ttl\"?"},
        {"routes:\n- pahts: /a", "2: routes[0].pahts", "the keys here are host, path, "},
        {"routes:\n- paht: /a", "2: routes[0].paht", "did you mean \"path\"?"},
        {"default_ttl: 1s", "1: default_ttl", "did you mean \"default_ttl\", indented under \"cache\"?"},
        {"memory.size: 1g", "1: memory.size", "did you mean \"size\", indented under \"memory\"?"},
        {"admin: {colour: red}", "1: admin.colour", "the keys here are listen, token"},
        {"x-a: &a\n  compres: no\ncache:\n  <<: *a", "2: cache.compres", "did you mean \"compress\"?"},
        {"memory: {size:1g}", "1: memory.size:...", "a space after"},
    });
}

TEST_CASE("ill-formed values") {
    check_refusals({
        {"memory:\n  size: 256", "2: memory.size", "needs a unit"},
        {"cache: {default_ttl: 30}", "1: cache.default_ttl", "needs a unit"},
        {"cache: {ttl_jitter: 0.1}", "1: cache.ttl_jitter", "needs a unit"},
        {"hot_keys: {threshold: 100}", "1: hot_keys.threshold", "needs a unit"},
        {"memory: {size: 99999999999999999999999GiB}", "1: memory.size", "from 0 to 64TiB"},
        {"origin: {timeout: 0}", "1: origin.timeout", "from 1ms to 1w"},
        {"workers: -1", "1: workers", "a whole number"},
        {"workers:\n\nlisten: 80", "1: workers", "got nothing"},
        {"workers: [1]", "1: workers", "got a list"},
        {"memory: 1GiB", "1: memory", "keys and values"},
        {"- a\n- b", "1", "got a list"},
        {"cache: {compress: maybe}", "1: cache.compress", "true or false"},
        {"health_path: healthz", "1: health_path", "a path"},
        {"redis: {namespace: 'a{b}'}", "1: redis.namespace", "letters"},
        {"workers: ${LEVEE_TEST_UNSET}", "1: workers", "environment variable LEVEE_TEST_UNSET"},
        {"admin:\n  token: a${b", "2: admin.token", "write $${ for a literal ${"},
        {"workers: ${A:-${B}}", "1: workers", "${NAME:-default}"},
    });
}

TEST_CASE("ill-formed addresses") {
    check_refusals({
        {"listen: example.com:80", "1: listen", "an IP address"},
        {"listen: 127.0.0.1", "1: listen", "a port"},
        {"listen: ::1:80", "1: listen", "[::1]:8080"},
        {"admin:\n  listen: 0.0.0.0:9000", "2: admin.listen", "admin.token"},
        {"admin:\n  listen: '[::]:9000'\n  token: ${LEVEE_TEST_UNSET:-}", "2: admin.listen", "admin.token"},
        {"admin:\n  listen: 8080", "2: admin.listen", "both 127.0.0.1:8080"},
        {"listen: 8443\ntls: {certificate: a}", "2: tls", "got 127.0.0.1:8443, which is listen too"},
        {"tls: {certificate: a, listen: 8081}", "1: tls", "which is admin.listen too"},
        {"origin:\n- a:1\n- ftp://b", "3: origin[1]", "a URL such as"},
        {"origin: http://a/blog", "1: origin", "a path is not supported"},
        {"origin: unix:app.sock", "1: origin", "its path is absolute"},
        {"origin: http://a:70000", "1: origin", "from 1 to 65535"},
        {"origin: http://300.1.1.1", "1: origin", "a URL"},
        {"origin: ftp://a", "1: origin", "a URL"},
        {"origin: 3000", "1: origin", "a URL"},
        {"origin: app", "1: origin", "the scheme or the port"},
        {"redis: {nodes: 'unix:/run/redis.sock'}", "1: redis.nodes", "Unix sockets are not supported"},
        {"redis: {nodes: 'redis://a/one'}", "1: redis.nodes", "database"},
        {"redis: {nodes: 'redis://u:p@ss@a'}", "1: redis.nodes", "percent-encode"},
        {"redis: {nodes: 'redis://:12/ss@a'}", "1: redis.nodes", "percent-encode"},
        {"redis: {nodes: [{name: a}]}", "1: redis.nodes[0]", "a url"},
        {"redis:\n  nodes:\n  - redis://a/1\n  - redis://a/2", "4: redis.nodes[1]", "\"a:6379\" twice"},
        {"trusted_proxies: [10.0.0.0/33]", "1: trusted_proxies[0]", "10.0.0.0/8"},
    });
}

TEST_CASE("rules and routes that would not do what they seem to") {
    check_refusals({
        {"routes:\n- path: /a\n- bypass: true", "3: routes[1]", "a host, path or extension"},
        {"routes:\n- {host: a, path: []}", "2: routes[0].path", "an empty list"},
        {"routes:\n- path: /a/*, /b/*", "2: routes[0].path", "[/a, /b]"},
        {"routes:\n- path: news", "2: routes[0].path", "got \"news\""},
        {"routes:\n- {path: /a/*, extension: css}", "2: routes[0]", "/static/*.css"},
        {"routes:\n- extension: css, js", "2: routes[0].extension", "[css, js]"},
        {"routes:\n- host: a.test:8080", "2: routes[0].host", "without scheme or port"},
        {"routes:\n- {path: /a, origin: []}", "2: routes[0]", "a URL"},
        {"cache: {ignore_cookies: true}", "1: cache.ignore_cookies", "all, none or a list"},
        {"cache:\n  ignore_query: a, b", "2: cache.ignore_query", "[a, b]"},
        {"cache: {key_cookies: [lang*]}", "1: cache.key_cookies[0]", "exact name"},
        {"cache: {default_ttl: {4xx: 1s}}", "1: cache.default_ttl.4xx", "from 200 to 599"},
        {"cache: {default_ttl: {304: 1s}}", "1: cache.default_ttl.304", "a whole response"},
        {"cache: {request_headers: {set: {HOST: a}}}", "1: cache.request_headers.set.HOST", "may not"},
        {"cache: {response_headers: {remove: Content-Length}}", "1: cache.response_headers.remove",
         "may not"},
        {"cache: {request_headers: {set: {X A: b}}}", "1: cache.request_headers.set.X A", "name"},
        {"cache: {request_headers: {set: {A: 1, a: 2}}}", "1: cache.request_headers.set.a", "twice"},
        {R"(cache: {request_headers: {set: {A: "b\r\nC: d"}}})", "1: cache.request_headers.set.A", "control"},
    });
}

TEST_CASE("mistakes in the YAML itself") {
    check_refusals({
        {"routes:\n  - path: *.css\n", "2", "\"*.css\""},
        {"routes:\n  - path: [*.css, *.js]\n", "2", "\"*.css\""},
        {"memory:\n\tsize: 1GiB\n", "2", "got a tab"},
        {"origin:\n\t- a:1\n", "2", "got a tab"},
        {"admin:\n  listen: 1\n\ttoken: a\n", "3", "got a tab"},
        {"listen: [::1]:8080\n", "1", "\"[::1]:8080\""},
        {"admin: {token: ${TOKEN}}\n", "1", "put quotes around a value with braces"},
        {"routes:\n- path: [/users/{id}]\n", "2", "put quotes around a value with braces"},
        {"admin:\n  token: !abc\n", "2", "starts with !"},
        {"admin:\n  token: 'abc\n", "3", "a closing quote"},
        {"workers: 1\n  listen: 80\n", "2", "indentation"},
        {"workers:\u00a01\nlisten: 80\n", "2", "line 1 has a no-break space"},
        {"workers: 1\n---\nworkers: 2\n", "2", "one YAML document"},
        {"cache: &self\n  <<: *self\n", "2", "inside it"},
        {std::string(1000, '['), "1", ""},
    });
}

TEST_CASE("aliases that multiply are refused, not expanded") {
    const auto form =
        GENERATE(as<std::string>(), "x-{0}: &a{0} [*a{1}, *a{1}]\n", "x-{0}: &a{0} {{<<: [*a{1}, *a{1}]}}\n");
    std::string yaml = "x-0: &a0 {compress: no}\n";
    for (int level = 1; level <= 80; ++level) yaml += fmt::format(fmt::runtime(form), level, level - 1);
    CHECK(refusal(yaml + "cache: *a80").contains("with the aliases written out"));
}

TEST_CASE("what is no configuration file") {
    const Scratch scratch;
    const std::string folder = scratch.path();
    CHECK(refusal(Flags{.file = folder}) == folder + ": cannot read the file: Is a directory");
    CHECK(refusal(Flags{.file = folder + "/a"}) ==
          folder + "/a: cannot read the file: No such file or directory");
    CHECK(refusal(std::string(2 * MiB, '#')) == "levee.yaml: expected at most 1MiB, got a larger file");
}

TEST_CASE("no message shows a password or a token") {
    ::setenv("LEVEE_TEST_SECRET", "hunter2", 1);
    const auto yaml = GENERATE(
        as<std::string>(), "redis: {nodes: 'http://:hunter2@a'}", "redis: {nodes: 'redis://:hunter2'}",
        "redis: {nodes: 'redis://:hunter2/#@a'}", "redis: {nodes: 'redis://a?password=hunter2'}",
        "redis: {nodes: ['redis://:hunter2@a', 'redis://:hunter2@a']}", "redis: redis://:hunter2@a",
        "redis: {nodes: {url: redis://:a,hunter2@a}}", "redis: {nodes: {redis://:hunter2@a: 2}}",
        "origin: http://user:hunter2@a", "origin: http://a/?key=hunter2", "listen: redis://:hunter2@a",
        "admin: hunter2", "admin: {token:hunter2}", "admin: {tokne: hunter2}", "admin: {token: hunter2 x}",
        "admin: {token: [hunter2]}", "admin: {token: *hunter2}", "admin: {token: !hunter2 }",
        "admin: {token: 'a${hunter2!}'}", "admin:\n  token:hunter2", "workers: ${LEVEE_TEST_SECRET}",
        "listen: '80\nadmin:\n  token: hunter2'", R"(cache: {request_headers: {set: {A: "hunter2\0"}}})");
    const std::string message = refusal(yaml);
    CAPTURE(yaml, message);
    CHECK(message.starts_with("levee.yaml:"));
    CHECK(!message.contains("hunter2"));
}

TEST_CASE("any jumble of YAML is accepted, or refused in one line with its place") {
    const std::vector<std::string> pieces{
        "routes", "cache", "origin", "path", "<<", ": ", ":",  "\n", "  ",  "\t", "- ", "[",  "]", "{",
        "}",      ",",     "&a ",    "*a ",  "? ", "'",  "\"", "|",  "---", "${", "/a", "1s", "%", "\xff"};
    CHECK(rc::check([&] {
        const auto files = *rc::gen::container<std::vector<std::vector<std::string>>>(
            10,
            rc::gen::scale(0.15, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))));
        for (const auto& parts : files) {
            std::string yaml;
            for (const auto& part : parts) yaml += part;
            const std::string message = refusal(yaml);
            RC_ASSERT(message == "accepted" || message.starts_with("levee.yaml:"));
            RC_ASSERT(!message.contains('\n'));
        }
    }));
}

}  // namespace
}  // namespace levee::config
