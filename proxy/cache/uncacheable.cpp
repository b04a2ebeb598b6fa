#include "cache/uncacheable.hpp"

#include <xxhash.h>

namespace levee::cache {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

std::uint32_t second_of(Time time) {
    return static_cast<std::uint32_t>(
        std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}

}  // namespace

Uncacheable::Spot Uncacheable::spot_of(const policy::Inquiry& inquiry) const {
    const std::uint64_t hash =
        XXH3_64bits_withSeed(inquiry.key.data(), inquiry.key.size(), inquiry.anonymous() ? seed_ : ~seed_);
    return {hash % slot_count, static_cast<std::uint32_t>(hash >> 32)};
}

bool Uncacheable::has(const policy::Inquiry& inquiry, Time now) const {
    const Spot spot = spot_of(inquiry);
    const Mark mark = slots_[spot.slot].load(relaxed);
    // Another worker may have marked it a moment after `now` was read.
    return mark.fingerprint == spot.fingerprint && second_of(now) + 1 - mark.second <= remembered_for.count();
}

void Uncacheable::mark(const policy::Inquiry& inquiry, Time now) {
    const Spot spot = spot_of(inquiry);
    const Mark mark{spot.fingerprint, second_of(now)};
    if (slots_[spot.slot].load(relaxed) != mark) slots_[spot.slot].store(mark, relaxed);
}

void Uncacheable::clear(const policy::Inquiry& inquiry) {
    const Spot spot = spot_of(inquiry);
    if (slots_[spot.slot].load(relaxed).fingerprint == spot.fingerprint) slots_[spot.slot].store({}, relaxed);
}

}  // namespace levee::cache
