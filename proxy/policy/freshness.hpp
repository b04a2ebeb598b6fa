#pragma once

#include <chrono>
#include <cstdint>

#include "http/date.hpp"
#include "policy/inquiry.hpp"

namespace levee::policy {

/// Up to 49 days, in four bytes.
using ShortDuration = std::chrono::duration<std::uint32_t, std::milli>;

/// The terms on which a stored response may be reused. These bytes are part of the stored format.
struct Terms {
    Time born;     ///< When its age was zero.
    Time expires;  ///< With the jitter taken off.
    ShortDuration stale_while_revalidate{0};
    ShortDuration stale_if_error{0};
    ShortDuration fetch_time{0};   ///< How long the origin took.
    bool for_credentials = false;  ///< Requests with credentials may take it.
    bool stale_on_500 = false;     ///< The origin asked for stale-if-error, which covers a 500 too.
    bool never_stale = false;      ///< It forbids what a client's max-stale would allow.
    bool has_validator = false;

    Duration age(Time now) const;

    /// After this it is of no use, not even to revalidate.
    Time useful_until() const;
};

enum class Use : std::uint8_t {
    fresh,
    stale_while_revalidate,  ///< Serve it, and refresh it in the background.
    expired,                 ///< The origin must be asked first.
    refused_by_client,       ///< It is fresh, but the request demands better.
    not_for_credentials,
};

Use use_of(const Terms& terms, const Inquiry& inquiry, Time now);

/// Whether it may stand in for an answer with this status. An origin out of reach counts as a 502 or 504.
bool covers_error(const Terms& terms, const Inquiry& inquiry, int status, Time now);

/// Whether a request for a fresh response should renew it now. `chance` is uniform in [0, 1).
///
/// This is XFetch with a floor and a ceiling: always within two fetch times and 100 ms of expiry, so that
/// the new response is there in time; before that with a chance that falls by e with each fetch time; and
/// never in the first half of its life.
bool refresh_due(const Terms& terms, Time now, double chance);

}  // namespace levee::policy
