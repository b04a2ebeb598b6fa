#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "fleet/record.hpp"

/// What a proxy and a node's purge log say to each other. `lua/log.lua` is the node's side.
namespace levee::fleet {

/// On a clock of this machine that never stops or steps.
using Instant = std::chrono::nanoseconds;

/// The logs of one ring, by id. Any `writers` of them and any `readers` of them have one in common.
struct Quorum {
    /// With ids from 0.
    static Quorum of(std::size_t count) {
        Quorum quorum{std::vector<std::size_t>(count), count / 2 + 1, (count + 1) / 2};
        std::iota(quorum.logs.begin(), quorum.logs.end(), 0);
        return quorum;
    }

    std::vector<std::size_t> logs;
    std::size_t writers;
    std::size_t readers;

    bool operator==(const Quorum&) const = default;
};

/// While the ring changes there are two, and a proxy must satisfy both: others may still go by the old one
/// alone, or already by the new.
using Quorums = std::vector<Quorum>;

/// A record's place in one node's log. The epoch changes when the log is reset, and numbers start at 1.
struct Spot {
    std::uint64_t epoch = 0;
    std::uint64_t number = 0;

    bool operator==(const Spot&) const = default;
};

/// A heartbeat: it puts the proxy on the roster, acknowledges the records up to `cursor`, raises the node's
/// clock, and asks for the records that follow.
struct Beat {
    Spot cursor;
    Stamp clock{};
};

struct BeatAnswer {
    Spot cursor;           ///< Of the last record here.
    bool skipped = false;  ///< Some that followed the beat's cursor had been trimmed.
    bool complete = true;  ///< No more follow.
    Stamp since{};         ///< Records up to this stamp may have been lost.
    Stamp clock{};
    std::vector<Record> records;
};

/// The answer to an append, which adds the record only if the log does not hold it at the spot given.
struct AppendAnswer {
    struct Member {
        std::string name;
        bool acknowledged = false;
    };

    Spot spot;
    bool mature = false;  ///< The log is old enough for its roster to name every proxy that relies on it.
    std::vector<Member> roster;  ///< The proxies that have not lapsed here.
};

}  // namespace levee::fleet
