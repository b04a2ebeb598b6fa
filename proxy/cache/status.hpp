#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/date.hpp"
#include "http/names.hpp"

namespace levee::cache {

/// What became of a request.
LEVEE_NAMED_ENUM(Outcome, memory_hit, redis_hit, stale, revalidated, miss, collapsed, bypass, filtered,
                 buffered, purge, failed, refused)

LEVEE_NAMED_ENUM(Tier, memory, redis)

/// The reasons for going on to the origin that RFC 9211 names.
namespace forward {
inline constexpr std::string_view uri_miss = "uri-miss";
inline constexpr std::string_view vary_miss = "vary-miss";
inline constexpr std::string_view stale = "stale";
inline constexpr std::string_view request = "request";
inline constexpr std::string_view method = "method";
inline constexpr std::string_view bypass = "bypass";
}  // namespace forward

/// What a response's Cache-Status says.
struct Status {
    Outcome outcome = Outcome::miss;
    std::string_view forward;  ///< Empty for a hit, and for a request that was refused.
    std::string_view detail;
    int origin_status = 0;  ///< Where it is not the one that the client gets.
    bool stored = false;
    std::optional<Duration> ttl;  ///< Of what is served from storage without the origin's word.
};

/// `ttl` is negative once the entry is stale.
Status hit_in(Tier tier, Duration ttl);

/// Appends Via and Cache-Status.
void write_status(std::string& head, const Status& status);

}  // namespace levee::cache
