#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "fleet/protocol.hpp"

namespace levee::fleet::model {

/// What `lua/log.lua` keeps on one node, and its operations. Times are the node's own.
class Log {
public:
    static constexpr std::size_t records_an_answer = 4;

    Log(Instant now, Stamp since, Instant touch)
        : epoch_(static_cast<std::uint64_t>(now.count())), touch_(touch), since_(since), clock_(since) {}

    /// What the script does before each operation.
    void enter(Instant now, Stamp seen) {
        now_ = now;
        clock_ = std::max(clock_, seen);
        std::erase_if(roster_, [&](const auto& member) { return member.second.lapses < now; });
    }

    Stamp clock() const { return clock_; }

    /// The answer as PurgeLog reads it.
    BeatAnswer beat(const std::string& name, Spot from) {
        const std::uint64_t cursor = from.epoch == epoch_ ? from.number : 0;
        roster_[name] = {cursor, now_ + touch_};
        const std::uint64_t start = std::max(cursor, trimmed_);
        const std::uint64_t end = std::min(start + records_an_answer, last());
        BeatAnswer answer{{epoch_, end}, cursor < trimmed_, end == last(), since_, clock_};
        for (std::uint64_t number = start; number < end; ++number) {
            if (const std::optional<Record>& record = records_[number - trimmed_]) {
                answer.records.push_back(*record);
            } else {
                answer.skipped = true;
                answer.since = clock_;
            }
        }
        return answer;
    }

    AppendAnswer append(const Record& record, Spot spot, std::size_t capacity) {
        if (spot.epoch != epoch_ || spot.number <= trimmed_) {
            records_.emplace_back(record);
            spot = {epoch_, last()};
            for (; records_.size() > capacity; records_.pop_front(), ++trimmed_)
                since_ = std::max(since_, records_.front() ? records_.front()->stamp : clock_);
        }
        AppendAnswer answer{spot, now_ - Instant(epoch_) >= touch_};
        for (const auto& [name, member] : roster_)
            answer.roster.push_back({name, member.cursor >= spot.number});
        return answer;
    }

    void leave(const std::string& name) { roster_.erase(name); }

    void damage_latest() { records_.back().reset(); }

private:
    struct Member {
        std::uint64_t cursor = 0;
        Instant lapses{};
    };

    std::uint64_t last() const { return trimmed_ + records_.size(); }

    std::uint64_t epoch_;
    Instant touch_;
    Instant now_{};
    Stamp since_;
    Stamp clock_;
    std::uint64_t trimmed_ = 0;
    std::deque<std::optional<Record>> records_;  ///< Nothing stands for a damaged one.
    std::map<std::string, Member> roster_;
};

}  // namespace levee::fleet::model
