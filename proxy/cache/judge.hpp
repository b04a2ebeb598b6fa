#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cache/cache.hpp"
#include "net/clock.hpp"

namespace levee::cache {

/// From best to worst.
LEVEE_NAMED_ENUM(Verdict, fresh, stale_while_revalidate, expired, unconfirmed, refused_by_client,
                 not_for_credentials, other_variant, purged, other_policy)

/// Whether the entry is a response to this request at all, however old.
constexpr bool matches(Verdict verdict) {
    return verdict < Verdict::other_variant;
}

constexpr bool is_usable(Verdict verdict) {
    return verdict <= Verdict::stale_while_revalidate;
}

/// Makes every check on a stored entry. Nothing is served that has not just been before it.
class Judge {
public:
    Judge(Worker& on, const policy::Inquiry& asked) : worker(on), inquiry(asked), now_(net::wall_clock()) {}

    Verdict operator()(const store::Entry& entry);

    /// Whether the entry may be served in place of an answer with this status.
    bool stands_in(const store::Entry& entry, int status);

    /// Those of the last entry that matched, as a soft purge has left them.
    const policy::Terms& terms() const { return terms_; }
    Duration ttl() const { return std::chrono::floor<Duration>(terms_.expires - now_); }
    bool in_doubt() const { return in_doubt_; }
    Time now() const { return now_; }

    Worker& worker;
    const policy::Inquiry& inquiry;

private:
    Time now_;
    policy::Terms terms_;
    bool in_doubt_ = false;
    std::optional<std::string_view> vary_;  ///< What the worker's scratch variant was made for.
};

/// What the memory tier has for a request: the entry that matches, or else any other of its key.
struct Sighting {
    const store::Entry* entry = nullptr;  ///< Valid while the pin lasts.
    Verdict verdict = Verdict::other_policy;
};

Sighting look_in_memory(const store::Reader::Pin& pin, Judge& judge);

/// What Redis has for a request, without a flight or a lease. It has yet to be judged.
Task<store::EntryRef> look_in_redis(Worker& worker, const policy::Inquiry& inquiry);

}  // namespace levee::cache
