#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "fleet/protocol.hpp"
#include "fleet/purge_table.hpp"

namespace levee::fleet {

/// A proxy's side of the heartbeats: it turns the nodes' answers into records, stamps and doubt, and knows
/// for how long the proxy is in touch. It touches no socket and reads no clock.
class Ledger {
public:
    Ledger(Quorums quorums, Duration touch, PurgeTable& table) : touch_(touch), table_(table) {
        set_quorums(std::move(quorums), {});
    }

    void set_quorums(Quorums quorums, Instant now);

    /// A node has one beat under way at a time.
    Beat beat(std::size_t node) const { return {logs_[node].cursor, highest()}; }
    void hear(std::size_t node, const Beat& beat, const BeatAnswer& answer, Instant sent, Instant now,
              Time wall);

    /// Whether the node should get its next beat at once: for more records, to acknowledge some, or to bring
    /// its clock level.
    bool owes_beat(std::size_t node) const;

    /// Whether every purge that has answered 200 is in the table, or under its doubt. Any thread may ask.
    bool in_touch(Instant now) const { return now < in_touch_until_.load(); }

private:
    struct Log {
        Spot cursor;
        bool caught_up = true;
        Stamp clock{};
        Stamp known_since{};  ///< The table has had all of this log's records above that stamp.
        Instant good_until{};
    };

    Stamp highest() const;
    void raise_stamp();
    void renew_touch(Instant now);

    Quorums quorums_;
    const Duration touch_;
    PurgeTable& table_;
    std::vector<Log> logs_;
    std::atomic<Instant> in_touch_until_{};
};

}  // namespace levee::fleet
