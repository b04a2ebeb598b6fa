#include "policy/lifetime.hpp"

#include <algorithm>

namespace levee::policy {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_heuristic = 60s;

Duration span_between(Time earlier, Time later) {
    return std::clamp(std::chrono::floor<Duration>(later - earlier), Duration::zero(), longest_span);
}

std::optional<Time> time_in(const http::Response& response, std::string_view name, Time now) {
    return http::parse_date(response.fields.find(name).value_or(""), now);
}

Time date_of(const http::Response& response, Time now) {
    return time_in(response, "date", now).value_or(now);
}

/// The first value counts, and a malformed one does not (RFC 9111, 5.1).
std::optional<Duration> stated_age(const http::Response& response) {
    const std::string_view list = response.fields.find("age").value_or("");
    return parse_seconds(http::trim(list.substr(0, list.find_first_of(",;"))));
}

/// A malformed Expires means that it has expired, and the earliest of several holds.
std::optional<Duration> lifetime_by_expires(const http::Response& response, Time now) {
    if (!response.fields.has("expires")) return std::nullopt;
    const Time date = date_of(response, now);
    std::optional<Duration> lifetime;
    for (const http::Field& field : response.fields) {
        if (!http::iequals(field.name, "expires")) continue;
        const Duration stated = span_between(date, http::parse_date(field.value, now).value_or(date));
        lifetime = std::min(lifetime.value_or(stated), stated);
    }
    return lifetime;
}

}  // namespace

Duration initial_age(const http::Response& response, Timing timing) {
    // Date is cut to whole seconds, so up to one of those is not age.
    const Duration apparent = span_between(date_of(response, timing.answered) + 1s, timing.answered);
    // The wait counts only behind another cache. A response is not ageing while the origin makes it: if it
    // were, the slowest origins, which need the cache most, could not use a short lifetime.
    const auto stated = stated_age(response);
    return stated ? std::max(apparent, span_between(timing.requested - *stated, timing.answered)) : apparent;
}

std::optional<Duration> stated_lifetime(const http::Response& response, const Directives& directives,
                                        Time now) {
    return directives.lifetime() ? directives.lifetime() : lifetime_by_expires(response, now);
}

std::optional<Duration> heuristic_lifetime(const http::Response& response, Time now) {
    const auto modified = time_in(response, "last-modified", now);
    if (!modified) return std::nullopt;
    return std::min(span_between(*modified, date_of(response, now)) / 10, longest_heuristic);
}

}  // namespace levee::policy
