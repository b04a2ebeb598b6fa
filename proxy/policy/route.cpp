#include "policy/route.hpp"

#include <algorithm>
#include <cassert>

#include "http/url.hpp"
#include "policy/path.hpp"

namespace levee::policy {
namespace {

std::string_view host_name(std::string_view host) {
    host = http::without_port(host);
    return host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
}

template <class PathTest>
bool takes(const Route& route, std::string_view host, PathTest fits) {
    return (route.paths.empty() || std::ranges::any_of(route.paths, fits)) &&
           (route.hosts.empty() || imatches_any(route.hosts, host));
}

bool takes(const Route& route, std::string_view host, std::string_view path) {
    return takes(route, host, [path](const PathPattern& pattern) { return pattern.matches(path); });
}

bool bypasses_loosely(const Route& route, std::string_view host, std::string_view path) {
    return route.bypass &&
           takes(route, host, [path](const PathPattern& pattern) { return pattern.matches_loosely(path); });
}

/// Only bypass routes are forgiving: a near miss of another route must not shield a path from them.
Routing match(const Routes& routes, std::string_view host, std::string_view path) {
    assert(!routes.empty());
    bool bypass = false;
    for (const Route& route : routes) {
        if (takes(route, host, path)) return {&route, bypass || route.bypass};
        bypass = bypass || bypasses_loosely(route, host, path);
    }
    return {&routes.back(), bypass};
}

}  // namespace

Parameters parameters_of(const Route& route, std::string_view path) {
    std::string reading;
    read_strictly(reading, path);
    const auto pattern =
        std::ranges::find_if(route.paths, [&](const PathPattern& one) { return one.matches(reading); });
    Parameters parameters = pattern == route.paths.end() ? Parameters() : pattern->parameters_in(reading);
    for (auto& [_, value] : parameters) decode_slashes(value);
    return parameters;
}

Routing find_route(const Routes& routes, std::string_view host, std::string_view path) {
    host = host_name(host);
    if (is_plain(path)) return match(routes, host, path);

    thread_local std::string reading;  // Kept for its capacity.
    read_strictly(reading, path);
    Routing routing = match(routes, host, reading);
    read_loosely(reading, path);
    routing.bypass = routing.bypass || match(routes, host, reading).bypass;
    routing.ambiguous = is_ambiguous(reading);
    return routing;
}

}  // namespace levee::policy
