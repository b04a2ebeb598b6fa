#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "http/date.hpp"
#include "policy/pattern.hpp"
#include "policy/write_rules.hpp"

namespace levee::policy {

struct HeaderRules {
    std::vector<std::pair<std::string, std::string>> set;
    std::vector<std::string> remove;
};

/// What `cache:` sets for every route, and a route for itself.
struct Rules {
    /// For a response that states no freshness, by status. A plain `default_ttl` fills in `usual_statuses`.
    std::map<int, Duration> default_ttl;
    double ttl_jitter = 0.1;
    bool early_refresh = true;

    /// Stale windows for a response that states none of its own.
    Duration stale_while_revalidate{0};
    Duration stale_if_error = std::chrono::minutes(5);

    /// Names, with `*` as a wildcard. `ignore_cookies` adds to the known analytics cookies.
    std::vector<std::string> ignore_cookies;
    std::vector<std::string> ignore_query;
    bool sort_query = false;

    /// Headers that are no credentials, whatever their names suggest. Lower case, with `*` as a wildcard.
    std::vector<std::string> harmless_headers;

    /// Each value of these gets an entry of its own, so they are no credentials. Header names in lower case.
    std::vector<std::string> key_headers;
    std::vector<std::string> key_cookies;

    /// Whether a client's no-cache, max-age, min-fresh and max-stale are obeyed.
    bool client_cache_control = false;

    bool compress = true;
    std::size_t max_variants = 64;
    std::uint64_t max_object_size = std::uint64_t{1} << 30;

    /// Whether an upload of unknown length goes on in chunks, instead of being measured first.
    bool stream_uploads = false;

    HeaderRules request_headers;
    HeaderRules response_headers;
};

inline constexpr int usual_statuses[] = {200, 203, 204, 300, 301, 308};

struct Route {
    std::string name;                ///< As users would recognise it: its hosts and paths, or `default`.
    std::vector<std::string> hosts;  ///< Lower case, without ports, with `*` as a wildcard. None means any.
    std::vector<PathPattern> paths;  ///< None means any.
    std::size_t origin = 0;          ///< An index into the configured origins.
    bool bypass = false;
    Rules rules;
    std::uint32_t policy_hash = 0;  ///< `hash_policy(rules)`.
    WriteRules writes;
    std::string exists_in;  ///< The filter that holds the ids.
};

/// A digest of the rules that decide what is stored and how. It is the same in every process.
std::uint32_t hash_policy(const Rules& rules);

/// The first match wins. The last route matches everything.
using Routes = std::vector<Route>;

/// Of the first of the route's paths that matches, decoded.
Parameters parameters_of(const Route& route, std::string_view path);

struct Routing {
    const Route* route = nullptr;
    bool bypass = false;     ///< Its route says so, or one that a forgiving backend would take it for.
    bool ambiguous = false;  ///< There is no telling which resource a backend would take the path for.
};

/// Takes the host and the path as they were sent.
Routing find_route(const Routes& routes, std::string_view host, std::string_view path);

}  // namespace levee::policy
