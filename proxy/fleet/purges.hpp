#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "fleet/ledger.hpp"
#include "fleet/purge_log.hpp"
#include "fleet/purge_table.hpp"
#include "net/health.hpp"

namespace levee::fleet {

/// The purges of the fleet, as this process takes part in them. Any thread may use it. With no Redis, the
/// table is all there is.
class Purges {
public:
    Purges(const config::Config& config, const std::string& proxy_name);

    Standing standing(const store::Entry& entry, Time now) const {
        // In this order: the table is written before the time in touch is.
        const bool unwatched = !in_touch() && now - entry.answered() >= settings_.in_touch_for;
        const Standing standing = table_.standing(entry);
        return unwatched && standing.kind != Standing::Kind::purged ? Standing{Standing::Kind::in_doubt}
                                                                    : standing;
    }

    bool in_touch() const;

    /// For a fetch that is about to begin. Just after a purge this waits a moment for the clocks, lest other
    /// proxies take the fetch for an earlier one.
    Task<store::Mark> mark(net::Loop& loop) const;

    /// Returns whether the whole fleet has it. If not, it has had effect where it could reach, and is owed.
    Task<bool> purge(Base base, std::vector<Subject> subjects, bool soft);

    /// Purges here at once, and from the fleet as soon as enough nodes answer.
    void purge_soon(Subject subject, net::Dice& dice);
    Task<> pay_debts(Base base);
    std::size_t owed() const;  ///< With those that are being paid.

    PurgeTable& table() { return table_; }
    const PurgeTable& table() const { return table_; }
    const PurgeLog& log() const { return log_; }
    const config::Purge& settings() const { return settings_; }

    // Only for the loop of the heartbeats.
    Ledger& ledger() { return ledger_; }
    void follow(const store::Layout& layout);

private:
    class Attempt;

    void owe(const std::vector<Subject>& subjects, bool soft);
    Record add_here(Record record);

    const config::Purge& settings_;
    std::atomic<bool> has_logs_ = false;
    const PurgeLog log_;
    PurgeTable table_;
    Ledger ledger_;

    mutable std::mutex mutex_;
    std::set<Subject> owed_[2];  ///< Hard, and soft.
    std::atomic<std::size_t> being_paid_ = 0;
};

Instant boot_clock();

/// Whether enough nodes are up for a purge.
bool has_writers_up(const store::Layout& layout);

}  // namespace levee::fleet
