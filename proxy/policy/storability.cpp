#include "policy/storability.hpp"

#include <algorithm>

#include "http/status.hpp"
#include "policy/cache_control.hpp"
#include "policy/lifetime.hpp"
#include "policy/vary.hpp"

namespace levee::policy {
namespace {

bool is_among(int status, std::initializer_list<int> statuses) {
    return std::ranges::contains(statuses, status);
}

/// These answer one client's range or condition, or RFC 6585 forbids storing them.
bool is_never_stored(int status) {
    return status < 200 || is_among(status, {206, 304, 412, 416, 428, 429, 431, 511});
}

/// RFC 9110, 15.1.
bool is_cacheable_by_default(int status) {
    return is_among(status, {200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501});
}

ShortDuration shorten(Duration duration) {
    return ShortDuration(std::clamp<Duration>(duration, Duration::zero(), ShortDuration::max()));
}

/// One response to one request, on its way to an assessment.
class Candidate {
public:
    Candidate(const Inquiry& inquiry, const http::Response& response, Timing timing)
        : inquiry_(inquiry),
          rules_(inquiry.route->rules),
          response_(response),
          timing_(timing),
          directives_(read_response_directives(response.fields)),
          stated_(stated_lifetime(response, directives_, timing.answered)) {
        if (!stated_ && response.fields.lists("pragma", "no-cache")) directives_.no_cache = true;
    }

    /// What rules it out, however long it may last.
    Storability obstacle() const {
        const bool understood = !http::usual_reason(response_.status).empty();
        if (is_never_stored(response_.status) || (directives_.must_understand && !understood))
            return Storability::uncacheable_status;
        // Beside must-understand, no-store is meant for the caches that do not.
        const bool excused = directives_.must_understand && stated_;
        if (inquiry_.demands.no_store || (directives_.no_store && !excused)) return Storability::no_store;
        if (directives_.is_private) return Storability::marked_private;
        if (response_.fields.has("set-cookie") || response_.fields.has("set-cookie2"))
            return Storability::has_set_cookie;
        if (varies_on_anything(response_)) return Storability::varies_on_anything;
        if (is_event_stream(response_)) return Storability::event_stream;
        if (!inquiry_.anonymous() && !is_for_credentials()) return Storability::needs_public;
        return Storability::storable;
    }

    std::optional<Duration> lifetime(Duration age) const {
        const bool may_guess = is_cacheable_by_default(response_.status) || directives_.is_public;
        if (directives_.no_cache)
            return stated_ || may_guess ? std::optional(Duration::zero()) : std::nullopt;
        if (stated_) return stated_;
        if (const auto rule = rules_.default_ttl.find(response_.status); rule != rules_.default_ttl.end()) {
            if (rule->second <= Duration::zero()) return std::nullopt;
            // It counts from now, whatever the origin's clock says.
            return age + std::min(rule->second, longest_span);
        }
        return may_guess ? heuristic_lifetime(response_, timing_.answered) : std::nullopt;
    }

    Terms terms(Duration lifetime, Duration age, double chance) const {
        const Duration left = std::max(lifetime - age, Duration::zero());
        const auto jitter =
            std::chrono::duration_cast<Duration>(left * std::clamp(chance * rules_.ttl_jitter, 0.0, 1.0));
        Terms terms;
        terms.born = timing_.answered - age;
        terms.expires = terms.born + lifetime - jitter;
        terms.fetch_time = shorten(std::chrono::ceil<Duration>(timing_.answered - timing_.requested));
        terms.for_credentials = is_for_credentials();
        terms.has_validator = response_.fields.has("etag") || response_.fields.has("last-modified");
        set_stale_windows(terms);
        return terms;
    }

private:
    bool is_for_credentials() const {
        return (directives_.is_public || directives_.s_maxage) && !directives_.no_cache &&
               stated_ > Duration::zero();
    }

    void set_stale_windows(Terms& terms) const {
        const bool forbidden = directives_.must_revalidate || directives_.no_cache;
        terms.never_stale = forbidden || directives_.s_maxage;
        if (forbidden) return;

        const bool rules_apply =
            !terms.never_stale && inquiry_.anonymous() && terms.expires > timing_.answered;
        const auto window = [rules_apply](std::optional<Duration> asked, Duration by_rule) {
            return shorten(asked.value_or(rules_apply ? by_rule : Duration::zero()));
        };
        terms.stale_while_revalidate =
            window(directives_.stale_while_revalidate, rules_.stale_while_revalidate);
        terms.stale_if_error = window(directives_.stale_if_error, rules_.stale_if_error);
        terms.stale_on_500 = directives_.stale_if_error.has_value();
    }

    const Inquiry& inquiry_;
    const Rules& rules_;
    const http::Response& response_;
    Timing timing_;
    Directives directives_;
    std::optional<Duration> stated_;
};

std::string_view media_type(const http::Response& response) {
    return http::trim(http::before(response.fields.find("content-type").value_or(""), ';'));
}

bool is_text_like(std::string_view type) {
    const std::string_view suffix = type.substr(type.rfind('+') + 1);
    return http::istarts_with(type, "text/") || http::is_one_of(suffix, "json", "xml", "yaml") ||
           http::is_one_of(type, "application/json", "application/javascript", "application/x-javascript",
                           "application/ecmascript", "application/xml", "application/x-ndjson",
                           "application/yaml", "application/wasm", "application/vnd.ms-fontobject",
                           "application/x-font-ttf", "font/ttf", "font/otf", "image/bmp", "image/x-icon",
                           "image/vnd.microsoft.icon");
}

}  // namespace

Assessment assess(const Inquiry& inquiry, const http::Response& response, Timing timing, double chance) {
    const Candidate candidate(inquiry, response, timing);
    if (const Storability obstacle = candidate.obstacle(); obstacle != Storability::storable)
        return {obstacle};

    const Duration age = initial_age(response, timing);
    const auto lifetime = candidate.lifetime(age);
    if (!lifetime) return {Storability::no_freshness};

    const Terms terms = candidate.terms(*lifetime, age, chance);
    const Time wanted_until = inquiry.anonymous() ? terms.useful_until() : terms.expires;
    if (wanted_until <= timing.answered) return {Storability::already_stale};
    if (response.length > inquiry.route->rules.max_object_size) return {Storability::too_large};
    return {Storability::storable, terms};
}

bool is_compressible(const http::Response& response, const Rules& rules) {
    const http::Fields& fields = response.fields;
    return rules.compress && (response.status == 200 || response.status >= 400) &&
           is_text_like(media_type(response)) && !is_event_stream(response) &&
           !fields.has("content-encoding") && !fields.has("content-range") &&
           !fields.lists("cache-control", "no-transform") &&
           !fields.lists("cdn-cache-control", "no-transform");
}

bool is_event_stream(const http::Response& response) {
    return http::is_one_of(media_type(response), "text/event-stream", "multipart/x-mixed-replace");
}

std::string_view describe(Storability storability) {
    switch (storability) {
        case Storability::storable: break;
        case Storability::uncacheable_status: return "A response with this status is never stored.";
        case Storability::no_store:
            return "The response or the request says no-store; without that it could be stored.";
        case Storability::marked_private:
            return "The response is marked private; only the origin can change that.";
        case Storability::has_set_cookie:
            return "The response sets a cookie, so it is for one client; have the origin set cookies only "
                   "where it needs them.";
        case Storability::varies_on_anything:
            return "The response's Vary names * or the client's address, so no other request could match it.";
        case Storability::event_stream:
            return "The response is an endless stream of events, which each client gets for itself.";
        case Storability::needs_public:
            return "The request has credentials, so the response needs public or s-maxage and a lifetime "
                   "above zero; if they are harmless, list them in ignore_cookies or harmless_headers.";
        case Storability::no_freshness:
            return "The response states no lifetime; have the origin send Cache-Control: max-age, or set "
                   "default_ttl.";
        case Storability::already_stale:
            return "The response was stale on arrival; have the origin send a max-age above its age, without "
                   "no-cache.";
        case Storability::too_large: return "The body is larger than max_object_size.";
    }
    return "The response may be stored and shared.";
}

}  // namespace levee::policy
