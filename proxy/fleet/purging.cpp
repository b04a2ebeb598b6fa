#include "fleet/purging.hpp"

#include <algorithm>
#include <ranges>

namespace levee::fleet {

Purging::Purging(Quorums quorums, Stamp seen) : quorums_(std::move(quorums)), highest_(seen) {
    for (const Quorum& quorum : quorums_) {
        for (const std::size_t id : quorum.logs) logs_.emplace(id, Log());
    }
}

std::vector<std::size_t> Purging::logs() const {
    const auto ids = std::views::keys(logs_);
    return {ids.begin(), ids.end()};
}

/// Whether enough logs of every ring do.
template <class Test>
bool Purging::writers_pass(Test test) const {
    return std::ranges::all_of(quorums_, [&](const Quorum& quorum) {
        const auto passes = [&](std::size_t id) { return test(logs_.at(id)); };
        return static_cast<std::size_t>(std::ranges::count_if(quorum.logs, passes)) >= quorum.writers;
    });
}

void Purging::hear_clock(std::size_t node, Stamp clock) {
    if (stamp_) return;
    logs_[node].clock_heard = true;
    highest_ = std::max(highest_, clock);
    if (writers_pass([](const Log& log) { return log.clock_heard; })) stamp_ = after(highest_);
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
    for (Log& log : std::views::values(logs_)) {
        if (!log.cleared && log.latest.mature && std::ranges::all_of(log.latest.roster, has_it))
            log.cleared = tick_;
    }
}

bool Purging::complete() const {
    return std::ranges::any_of(std::views::values(logs_), [&](const Log& last) {
        return last.cleared && writers_pass([&](const Log& log) {
                   return log.cleared && log.cleared <= last.cleared && log.held_after > last.cleared;
               });
    });
}

bool Purging::awaits_only_proof(std::size_t node) const {
    const Log& asked = logs_.at(node);
    const auto cleared_since = [&](const Log& log) { return log.cleared > asked.held_after; };
    return asked.cleared && std::ranges::any_of(std::views::values(logs_), cleared_since) &&
           writers_pass([](const Log& log) { return log.cleared.has_value(); });
}

}  // namespace levee::fleet
