#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/protocol.hpp"

namespace levee::fleet {

/// One purge on its way through the logs. It touches no socket and reads no clock.
///
/// First each node is asked for its clock. Once there is a stamp, each is sent the append again and again,
/// until the purge is complete.
class Purging {
public:
    /// `seen` is the highest stamp that this proxy knows of.
    Purging(Quorums quorums, Stamp seen);

    /// Their ids.
    std::vector<std::size_t> logs() const;

    void hear_clock(std::size_t node, Stamp clock);

    /// Above that of every fetch that began before the purge. Nothing until enough clocks have been heard.
    std::optional<Stamp> stamp() const { return stamp_; }

    /// The spot to send with the next append. A node has one under way at a time.
    Spot send_append(std::size_t node);
    void hear_append(std::size_t node, const AppendAnswer& answer);

    /// Whether enough logs have seen every proxy acknowledge or lapse, and have been found to hold the record
    /// after the last of them did. Then no proxy is in touch without it.
    bool complete() const;

    /// Whether this node's next answer could complete it, so that it is worth asking for at once.
    bool awaits_only_proof(std::size_t node) const;

private:
    /// The order of events here.
    using Tick = std::uint64_t;

    struct Log {
        bool clock_heard = false;
        AppendAnswer latest;
        Tick sent = 0;
        Tick held_after = 0;  ///< When the append that last found the record there was sent.
        std::optional<Tick> cleared;
    };

    template <class Test>
    bool writers_pass(Test test) const;

    const Quorums quorums_;
    Stamp highest_;
    std::optional<Stamp> stamp_;
    std::map<std::size_t, Log> logs_;
    std::set<std::string> acknowledged_;
    Tick tick_ = 0;
};

}  // namespace levee::fleet
