#include "fleet/heartbeats.hpp"

#include "net/clock.hpp"

namespace levee::fleet {

Heartbeats::Heartbeats(Purges& purges, Base base)
    : purges_(purges),
      base_(base),
      health_("this proxy", "is out of touch with the purge log", "is in touch with the purge log") {
    for (std::size_t node = 0; node < purges.quorum_.nodes; ++node) pulses_.emplace_back(base.loop);
    for (std::size_t node = 0; node < pulses_.size(); ++node) base.loop.spawn(keep_beating(node));
}

redis::Subscription Heartbeats::subscription(std::size_t node) {
    const auto wake = [this, node] { pulses_[node].due.wake(); };
    return {purges_.log_.channel(), [wake](std::string_view) { wake(); }, wake};
}

bool Heartbeats::settled() const {
    for (std::size_t node = 0; node < pulses_.size(); ++node) {
        const redis::Node& server = base_.shared.connection(node).node();
        const Pulse& pulse = pulses_[node];
        if (!server.probed ||
            (server.up() && (!pulse.tried || (pulse.answered && purges_.ledger_.owes_beat(node))))) {
            return false;
        }
    }
    return true;
}

Task<> Heartbeats::keep_beating(std::size_t node) {
    // Several beats fit in the time in touch, so that losing one or two costs nothing.
    const Duration period = purges_.settings_.in_touch_for / 5 - net::Loop::sweep_period;
    Pulse& pulse = pulses_[node];
    while (!left_) {
        pulse.answered = false;
        if (base_.shared.connection(node).node().up()) {
            pulse.answered = true;
            const bool answered = co_await beat(node);
            pulse.answered = answered;
            pulse.tried = true;
        }
        if (purges_.in_touch()) {
            health_.recover();
        } else if (settled()) {
            health_.fail("too few Redis nodes answer, so older entries are revalidated");
        }
        if (!pulse.answered || !purges_.ledger_.owes_beat(node)) co_await pulse.due.wait(period);
    }
}

Task<bool> Heartbeats::beat(std::size_t node) {
    Ledger& ledger = purges_.ledger_;
    const Beat beat = ledger.beat(node);
    const Instant sent = boot_clock();
    const std::optional<BeatAnswer> answer = co_await purges_.log_.beat(base_.shared.connection(node), beat);
    if (!answer) co_return false;
    ledger.hear(node, beat, *answer, sent, boot_clock(), net::wall_clock());
    for (std::size_t other = 0; other < pulses_.size(); ++other) {
        if (other != node && pulses_[other].answered && ledger.owes_beat(other)) pulses_[other].due.wake();
    }
    co_return true;
}

Task<> Heartbeats::leave() {
    left_ = true;
    std::vector<redis::Answer> answers;
    for (std::size_t node = 0; node < pulses_.size(); ++node) {
        redis::Connection& connection = base_.shared.connection(node);
        if (connection.node().up()) answers.push_back(purges_.log_.leave(connection));
    }
    for (redis::Answer& answer : answers) co_await answer;
}

}  // namespace levee::fleet
