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

void Ledger::set_quorums(Quorums quorums, Instant now) {
    if (quorums == quorums_) return;
    quorums_ = std::move(quorums);
    for (const Quorum& quorum : quorums_)
        logs_.resize(std::max(logs_.size(), std::ranges::max(quorum.logs) + 1));
    // A change that went on without this proxy may have moved what each log answers for.
    if (!in_touch(now)) std::ranges::fill(logs_, Log());
}

Stamp Ledger::highest() const {
    return std::max(table_.highest(), std::ranges::max(logs_, {}, &Log::clock).clock);
}

bool Ledger::owes_beat(std::size_t node) const {
    return !logs_[node].caught_up || logs_[node].clock < highest();
}

void Ledger::hear(std::size_t node, const Beat& beat, const BeatAnswer& answer, Instant sent, Instant now,
                  Time wall) {
    Log& log = logs_[node];
    // The log has been forgotten while this beat was under way.
    if (beat.cursor != log.cursor) return;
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

    if (quorums_.empty()) return;
    raise_stamp();
    renew_touch(now);
}

/// A purge reads enough clocks to meet one of those that are this high, so its stamp will be higher.
void Ledger::raise_stamp() {
    Stamp stamp = highest();
    for (const Quorum& quorum : quorums_) {
        std::vector<Stamp> clocks;
        clocks.reserve(quorum.logs.size());
        for (const std::size_t id : quorum.logs) clocks.push_back(logs_[id].clock);
        stamp = std::min(stamp, ranked(clocks, quorum.readers, std::greater()));
    }
    table_.raise_stamp(stamp);
}

void Ledger::renew_touch(Instant now) {
    Stamp floor{};
    Instant until = Instant::max();
    for (const Quorum& quorum : quorums_) {
        std::vector<Instant> good_until;
        std::vector<Stamp> known_since;
        for (const std::size_t id : quorum.logs) {
            if (logs_[id].good_until <= now) continue;
            good_until.push_back(logs_[id].good_until);
            known_since.push_back(logs_[id].known_since);
        }
        if (good_until.size() < quorum.readers) return;
        // Purges went on without a proxy that had lapsed. Each is in one of any so many logs, or was lost
        // from it.
        floor = std::max(floor, ranked(known_since, quorum.readers, std::less()));
        until = std::min(until, ranked(good_until, quorum.readers, std::greater()));
    }
    if (in_touch(now)) {
        table_.narrow_lapse(floor);
    } else {
        table_.doubt_lapse(floor);
    }
    in_touch_until_ = until;
}

}  // namespace levee::fleet
