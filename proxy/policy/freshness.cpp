#include "policy/freshness.hpp"

#include <algorithm>
#include <cmath>

namespace levee::policy {
namespace {

using namespace std::chrono_literals;

constexpr Duration kept_for_revalidation = 10min;

/// This many fetch times before the certain refresh, the chance of one is below one in a billion.
constexpr int hopeless_fetch_times = 21;

bool is_open_to(const Terms& terms, const Inquiry& inquiry) {
    return terms.for_credentials || inquiry.anonymous();
}

bool meets(const Terms& terms, const Demands& demands, Time now) {
    return !demands.no_cache && (!demands.max_age || terms.age(now) < *demands.max_age) &&
           (!demands.min_fresh || terms.expires - now >= *demands.min_fresh);
}

bool may_serve_stale(const Terms& terms, const Demands& demands, Time now) {
    const auto staleness = now - terms.expires;
    const bool within_window = staleness < terms.stale_while_revalidate;
    if (demands.max_stale) return staleness <= *demands.max_stale && (within_window || !terms.never_stale);
    // A client that states max-age without max-stale wants nothing stale.
    return within_window && !demands.max_age;
}

}  // namespace

Duration Terms::age(Time now) const {
    return std::max(std::chrono::floor<Duration>(now - born), Duration::zero());
}

Time Terms::useful_until() const {
    return expires + std::max(stale_while_revalidate, stale_if_error) +
           (has_validator ? kept_for_revalidation : 0ms);
}

Use use_of(const Terms& terms, const Inquiry& inquiry, Time now) {
    if (!is_open_to(terms, inquiry)) return Use::not_for_credentials;
    const bool acceptable = meets(terms, inquiry.demands, now);
    if (now < terms.expires) return acceptable ? Use::fresh : Use::refused_by_client;
    return acceptable && may_serve_stale(terms, inquiry.demands, now) ? Use::stale_while_revalidate
                                                                      : Use::expired;
}

bool covers_error(const Terms& terms, const Inquiry& inquiry, int status, Time now) {
    const bool covered =
        (status >= 502 && status <= 504) || (status == 500 && (terms.stale_on_500 || now < terms.expires));
    return covered && is_open_to(terms, inquiry) && !inquiry.demands.no_cache &&
           now < terms.expires + terms.stale_if_error;
}

bool refresh_due(const Terms& terms, Time now, double chance) {
    const auto left = terms.expires - now;
    if (left > now - terms.born) return false;

    const Duration fetch_time = terms.fetch_time;
    const auto spare = left - 2 * fetch_time - 100ms;
    if (spare <= 0ms) return true;
    if (spare >= hopeless_fetch_times * fetch_time) return false;
    return chance < std::exp(-std::chrono::duration<double>(spare) / fetch_time);
}

}  // namespace levee::policy
