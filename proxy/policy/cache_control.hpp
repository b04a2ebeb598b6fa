#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "http/date.hpp"
#include "http/message.hpp"

namespace levee::policy {

/// Where every span of time is cut off (RFC 9111, 1.2.2), so that no sum of a few can overflow.
inline constexpr Duration longest_span = std::chrono::seconds(std::int64_t{1} << 31);

/// Reads a whole number of seconds.
std::optional<Duration> parse_seconds(std::string_view digits);

/// The directives of Cache-Control, or of a field like it. Doubt counts against sharing: a malformed time is
/// zero, the shorter of two holds, and `private` or `no-cache` for some fields holds for the whole response.
struct Directives {
    bool no_store = false;
    bool no_cache = false;
    bool is_private = false;
    bool is_public = false;
    bool must_revalidate = false;  ///< Or proxy-revalidate, which means the same to a shared cache.
    bool must_understand = false;
    bool only_if_cached = false;
    std::optional<Duration> max_age;
    std::optional<Duration> s_maxage;
    std::optional<Duration> stale_while_revalidate;
    std::optional<Duration> stale_if_error;
    std::optional<Duration> min_fresh;
    std::optional<Duration> max_stale;

    std::optional<Duration> lifetime() const { return s_maxage ? s_maxage : max_age; }
};

Directives read_cache_control(const http::Fields& fields);

/// What a response asks of this cache. CDN-Cache-Control (RFC 9213), or else Surrogate-Control, replaces
/// Cache-Control if it says how long the response lasts. `private` holds wherever it stands.
Directives read_response_directives(const http::Fields& fields);

/// How the proxy tells an origin that it obeys Surrogate-Control, and under which name.
inline constexpr std::string_view surrogate_capability = R"(levee="Surrogate/1.0")";

}  // namespace levee::policy
