#include "config/routes.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/characters.hpp"
#include "config/readers.hpp"
#include "config/sections.hpp"
#include "config/writes.hpp"

namespace levee::config {
namespace {

struct WrittenRoute : policy::Rules, policy::WriteRules {
    Origin origin;
    std::vector<std::string> hosts;
    std::vector<std::string> paths;
    std::vector<std::string> extensions;  ///< As path patterns.
    bool bypass = false;
    std::string exists_in;
};

bool is_host_pattern(std::string_view text) {
    if (text.starts_with('[') && text.ends_with(']')) return is_word(text.substr(1, text.size() - 2), ":.");
    return is_word(text, ".-_*");
}

std::string read_host(const Value& value) {
    constexpr Text host{"a host without scheme or port, such as example.com or \"*.example.com\"",
                        is_host_pattern};
    std::string name = lower_case(host(value));
    if (name.ends_with('.')) name.pop_back();  // As it is dropped from a request's host.
    return name;
}

std::string read_path(const Value& value) {
    std::string path = value.text("a path such as /news/*");
    if (const auto expected = policy::PathPattern::check(path)) value.refuse(*expected);
    if (path.contains(' ') || path.contains(",/")) {
        value.refuse("one path", "write [/a, /b] for several, and percent-encode a space or comma in one");
    }
    return path;
}

std::string read_extension(const Value& value) {
    constexpr std::string_view expected = "one extension, such as css (for several, write [css, js])";
    std::string extension = value.text(expected);
    extension.erase(0, extension.find_first_not_of("*."));
    if (!is_word(extension, ".-_")) value.refuse(expected);
    return "*." + extension;
}

constexpr Text filter_name{"a name of letters, digits and any of . _ -",
                           [](std::string_view text) { return is_word(text, "._-"); }};

Section<WrittenRoute> route_section() {
    return Section<WrittenRoute>{
        {"host", &WrittenRoute::hosts, one_or_more(read_host)},
        {"path", &WrittenRoute::paths, one_or_more(read_path)},
        {"extension", &WrittenRoute::extensions, one_or_more(read_extension)},
        {"origin", &WrittenRoute::origin, origin_section()},
        {"bypass", &WrittenRoute::bypass, read_switch},
        {"exists_in", &WrittenRoute::exists_in, filter_name},
    }
        .including(rules_section())
        .including(write_rules_section());
}

void check_writes(const WrittenRoute& route, const Value& value) {
    if (route.counter && route.queue) value.fail("expected a counter or a queue, got both");
    if (route.counter && route.counter->flush_to.empty())
        value.at("counter").fail("expected flush_to, the path that takes the counts");
    if (!route.authorize.empty() && !route.buffers())
        value.at("authorize").fail("expected a counter or a queue for it to guard, got neither");
    const std::string internal = internal_path_of(route);
    for (const std::string& path : route.paths) {
        if (!internal.empty() && (path + '/').starts_with(internal + '/')) {
            value.fail(
                "expected flush_to or batch_to to lie apart from the route's path, since clients are refused "
                "there");
        }
        const std::size_t parameter = path.rfind('{');
        if (!route.exists_in.empty() && (parameter == std::string::npos || path.find('*') < parameter)) {
            value.at("exists_in").fail("expected a path with an id before any *, such as /users/{id}");
        }
    }
    if (!route.exists_in.empty() && route.paths.empty())
        value.at("exists_in").fail("expected a path with an id, such as /users/{id}");
}

/// A flush has no client, so it takes its Host from the route.
policy::WriteRules with_host(policy::WriteRules rules, const std::vector<std::string>& hosts) {
    if (hosts.empty() || hosts.front().contains('*')) return rules;
    if (rules.counter && rules.counter->host.empty()) rules.counter->host = hosts.front();
    if (rules.queue && rules.queue->host.empty()) rules.queue->host = hosts.front();
    return rules;
}

void check(const WrittenRoute& route, const Value& value) {
    if (route.hosts.empty() && route.paths.empty() && route.extensions.empty()) {
        value.fail(
            "expected a host, path or extension, got a route with none; `path: /*` matches everything");
    }
    if (!route.paths.empty() && !route.extensions.empty()) {
        value.fail("expected a path or an extension, got both; a path such as /static/*.css requires both");
    }
    if (route.origin.servers.empty()) value.fail("expected a URL as its origin, got none");
}

/// Routes with the same origin share its connections and limits.
std::size_t index_of(const Origin& origin, std::vector<Origin>& origins) {
    const auto index =
        static_cast<std::size_t>(std::find(origins.begin(), origins.end(), origin) - origins.begin());
    if (index == origins.size()) origins.push_back(origin);
    return index;
}

policy::Route make_route(const WrittenRoute& written, std::vector<Origin>& origins) {
    const auto& paths = written.paths.empty() ? written.extensions : written.paths;
    const std::string name = fmt::format("{} {}", fmt::join(written.hosts, ","), fmt::join(paths, ","));
    return {
        .name = std::string(http::trim(name)),
        .hosts = written.hosts,
        .paths = std::vector<policy::PathPattern>(paths.begin(), paths.end()),
        .origin = index_of(written.origin, origins),
        .bypass = written.bypass,
        .rules = static_cast<const policy::Rules&>(written),
        .policy_hash = policy::hash_policy(written),
        .writes = with_host(static_cast<const policy::WriteRules&>(written), written.hosts),
        .exists_in = written.exists_in,
    };
}

}  // namespace

policy::Routes read_routes(const std::vector<Value>& listed, const policy::Rules& defaults,
                           std::vector<Origin>& origins) {
    const auto read = route_section();
    policy::Routes routes;
    for (const Value& value : listed) {
        WrittenRoute written{defaults, {}, origins.front()};
        read(value, written);
        check(written, value);
        check_writes(written, value);
        routes.push_back(make_route(written, origins));
    }
    routes.push_back({.name = "default", .rules = defaults, .policy_hash = policy::hash_policy(defaults)});
    return routes;
}

Keys route_keys() {
    return route_section().keys();
}

}  // namespace levee::config
