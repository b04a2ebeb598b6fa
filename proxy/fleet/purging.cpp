#include "fleet/purging.hpp"

#include <algorithm>

namespace levee::fleet {

void Purging::hear_clock(std::size_t node, Stamp clock) {
    if (stamp_) return;
    logs_[node].clock_heard = true;
    highest_ = std::max(highest_, clock);
    const auto heard = static_cast<std::size_t>(std::ranges::count(logs_, true, &Log::clock_heard));
    if (heard >= quorum_.writers) stamp_ = after(highest_);
}

Spot Purging::send_append(std::size_t node) {
    logs_[node].sent = ++tick_;
    return logs_[node].latest.spot;
}

void Purging::hear_append(std::size_t node, const AppendAnswer& answer) {
    Log& heard = logs_[node];
    // The log had lost it, so what was seen there before says nothing.
    if (answer.spot != heard.latest.spot) heard.cleared.reset();
    heard.latest = answer;
    heard.held_after = heard.sent;

    // A proxy that is cut off from one node acknowledges at another.
    for (const AppendAnswer::Member& member : answer.roster) {
        if (member.acknowledged) acknowledged_.insert(member.name);
    }
    ++tick_;
    const auto has_it = [&](const AppendAnswer::Member& member) {
        return acknowledged_.contains(member.name);
    };
    for (Log& log : logs_) {
        if (!log.cleared && log.latest.mature && std::ranges::all_of(log.latest.roster, has_it))
            log.cleared = tick_;
    }
}

std::size_t Purging::count_logs(Tick cleared_by, bool proved) const {
    return static_cast<std::size_t>(std::ranges::count_if(logs_, [&](const Log& log) {
        return log.cleared && *log.cleared <= cleared_by && (!proved || log.held_after > cleared_by);
    }));
}

bool Purging::complete() const {
    return std::ranges::any_of(logs_, [&](const Log& log) {
        return log.cleared && count_logs(*log.cleared, true) >= quorum_.writers;
    });
}

bool Purging::awaits_only_proof(std::size_t node) const {
    const Tick last_cleared = std::ranges::max(logs_, {}, &Log::cleared).cleared.value_or(0);
    return logs_[node].cleared && logs_[node].held_after < last_cleared &&
           count_logs(tick_, false) >= quorum_.writers;
}

}  // namespace levee::fleet
