#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cache/cache.hpp"

namespace levee::cache {

LEVEE_NAMED_ENUM(Verdict, fresh, stale_while_revalidate, expired, refused_by_client, not_for_credentials,
                 other_variant, other_policy)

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
    Judge(Worker& worker, const policy::Inquiry& inquiry, Time now)
        : worker_(worker), inquiry_(inquiry), now_(now) {}

    Verdict operator()(const store::Entry& entry);

private:
    Worker& worker_;
    const policy::Inquiry& inquiry_;
    Time now_;
    std::optional<std::string_view> vary_;  ///< What the worker's scratch variant was made for.
};

/// What the memory tier has for a request: the entry that matches, or else any other of its key.
struct Sighting {
    const store::Entry* entry = nullptr;  ///< Valid while the pin lasts.
    Verdict verdict = Verdict::other_policy;
};

Sighting look_in_memory(const store::Reader::Pin& pin, Worker& worker, const policy::Inquiry& inquiry,
                        Time now);

/// What Redis has for a request, without a flight or a lease. It has yet to be judged.
Task<store::EntryRef> look_in_redis(Worker& worker, const policy::Inquiry& inquiry);

}  // namespace levee::cache
