#include "fleet/ledger.hpp"

#include <algorithm>
#include <functional>

namespace levee::fleet {
namespace {

/// The `rank`-th in that order, from 1.
template <class T, class Order>
T ranked(std::vector<T> values, std::size_t rank, Order order) {
    std::ranges::sort(values, order);
    return values[rank - 1];
}

}  // namespace

Stamp Ledger::highest() const {
    return std::max(table_.highest(), std::ranges::max(logs_, {}, &Log::clock).clock);
}

bool Ledger::owes_beat(std::size_t node) const {
    return !logs_[node].caught_up || logs_[node].clock < highest();
}

void Ledger::hear(std::size_t node, const Beat& beat, const BeatAnswer& answer, Instant sent, Instant now,
                  Time wall) {
    Log& log = logs_[node];
    const bool was_reset = answer.cursor.epoch != beat.cursor.epoch;
    if (was_reset || answer.skipped) log.known_since = answer.since;
    // A reset loses nothing that a proxy in touch was not told. A trim may. So may a damaged record, which
    // shows as a loss up to the clock: the log still holds it, so the next beat will acknowledge it.
    if (answer.skipped && (!was_reset || answer.since >= answer.clock)) table_.doubt(answer.since);
    for (const Record& record : answer.records) table_.add(record, wall);

    log.cursor = answer.cursor;
    log.caught_up = answer.complete && answer.records.empty();
    log.clock = answer.clock;
    // From sending: the node's roster counts from later, so it never gives up on a proxy that trusts it.
    if (answer.complete) {
        log.good_until = sent + touch_;
    } else if (was_reset) {
        log.good_until = {};
    }

    // A purge reads enough clocks to meet one of those that are this high, so its stamp will be higher.
    std::vector<Stamp> clocks(logs_.size());
    std::ranges::transform(logs_, clocks.begin(), &Log::clock);
    table_.raise_stamp(ranked(clocks, quorum_.readers, std::greater()));
    renew_touch(now);
}

void Ledger::renew_touch(Instant now) {
    std::vector<Instant> good_until;
    std::vector<Stamp> known_since;
    for (const Log& log : logs_) {
        if (log.good_until <= now) continue;
        good_until.push_back(log.good_until);
        known_since.push_back(log.known_since);
    }
    if (good_until.size() < quorum_.readers) return;

    // Purges went on without a proxy that had lapsed. Each is in one of any so many logs, or was lost from
    // it.
    const Stamp floor = ranked(known_since, quorum_.readers, std::less());
    if (in_touch(now)) {
        table_.narrow_lapse(floor);
    } else {
        table_.doubt_lapse(floor);
    }
    in_touch_until_ = ranked(good_until, quorum_.readers, std::greater());
}

}  // namespace levee::fleet
