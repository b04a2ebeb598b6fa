#include "fleet/heartbeats.hpp"

#include "net/clock.hpp"

namespace levee::fleet {

redis::Subscription Heartbeats::subscription() {
    return {purges_.log().channel(), [this](redis::Node& node, std::string_view) { wake_at(&node); },
            [this](redis::Node& node) { wake_at(&node); }};
}

void Heartbeats::wake_at(const redis::Node* node) {
    for (auto& [_, pulse] : pulses_) {
        if (pulse.site.node == node) pulse.due.wake();
    }
}

void Heartbeats::follow_layout() {
    const store::Layout& layout = base_.shared.layout();
    purges_.follow(layout);
    for (auto& [_, pulse] : pulses_) pulse.wanted = false;
    for (const std::vector<store::LogSite>& ring : layout.logs()) {
        for (const store::LogSite& site : ring) {
            const auto [place, added] = pulses_.try_emplace(site.id, base_.loop);
            place->second.site = site;
            place->second.wanted = true;
            if (added) base_.loop.spawn(keep_beating(place->second));
        }
    }
    beat_now();
}

void Heartbeats::beat_now() {
    ++round_;
    for (auto& [_, pulse] : pulses_) {
        pulse.versions.reset();
        pulse.due.wake();
    }
}

bool Heartbeats::settled() const {
    return std::ranges::none_of(pulses_, [&](const auto& pair) {
        const Pulse& pulse = pair.second;
        if (!pulse.wanted || pulse.site.node == nullptr) return false;
        return !pulse.site.node->probed ||
               (pulse.site.is_up() &&
                (!pulse.tried || (pulse.answered && purges_.ledger().owes_beat(pair.first))));
    });
}

bool Heartbeats::fleet_agrees() const {
    const store::Layout& layout = base_.shared.layout();
    for (const auto& [_, pulse] : pulses_) {
        if (pulse.wanted && pulse.site.is_up() &&
            (!pulse.versions || pulse.versions->lowest < layout.version))
            return false;
    }
    // A young log's roster may not name everybody yet.
    const std::vector<store::LogSite> sites = layout.current->logs();
    const auto up = std::ranges::count_if(sites, &store::LogSite::is_up);
    const auto mature = std::ranges::count_if(
        sites, [&](const auto& site) { return site.is_up() && pulses_.at(site.id).versions->mature; });
    return mature >= std::min(up, static_cast<std::ptrdiff_t>(Quorum::of(sites.size()).writers));
}

/// The fleet goes two versions further only without a proxy that has lapsed, or after a rollback.
bool Heartbeats::is_ahead(const RingVersions& versions) const {
    return ring_is_shared_ && versions.highest >= base_.shared.layout().version + 2;
}

bool Heartbeats::left_behind() const {
    return std::ranges::any_of(
        pulses_, [&](const auto& pair) { return pair.second.versions && is_ahead(*pair.second.versions); });
}

std::uint64_t Heartbeats::epoch_of(const store::LogSite& site) const {
    return pulses_.at(site.id).answered ? purges_.ledger().beat(site.id).cursor.epoch : 0;
}

/// Under another name, or at another address.
bool Heartbeats::is_in_use(const redis::Node& node) const {
    return std::ranges::any_of(pulses_, [&](const auto& pair) {
        return pair.second.wanted && pair.second.site.is_up() && pair.second.site.node->run == node.run;
    });
}

Task<> Heartbeats::keep_beating(Pulse& pulse) {
    // Several beats fit in the time in touch, so that losing one or two costs nothing.
    const Duration period = purges_.settings().in_touch_for / 5 - net::Loop::sweep_period;
    for (;;) {
        if (!pulse.wanted) {
            const bool was_rostered = std::exchange(pulse.answered, false);
            if (was_rostered && pulse.site.node != nullptr && !is_in_use(*pulse.site.node))
                co_await purges_.log().leave(base_, pulse.site);
            co_await pulse.due.wait(net::Signal::forever);
            continue;
        }
        bool answered = false;
        if (pulse.site.is_up()) {
            answered = co_await beat(pulse);
            pulse.tried = true;
        }
        pulse.answered = answered;
        if (purges_.in_touch()) {
            health_.recover();
        } else if (pulse.site.node != nullptr && settled()) {
            health_.fail(left_behind() ? "the fleet has a later ring, so older entries are revalidated"
                                       : "too few Redis nodes answer, so older entries are revalidated");
        }
        if (!answered || !purges_.ledger().owes_beat(pulse.site.id)) co_await pulse.due.wait(period);
    }
}

Task<bool> Heartbeats::beat(Pulse& pulse) {
    Ledger& ledger = purges_.ledger();
    const Beat beat = ledger.beat(pulse.site.id);
    const std::uint64_t round = round_;
    const Instant sent = boot_clock();
    RingVersions versions;
    const std::optional<BeatAnswer> answer = co_await purges_.log().beat(base_, pulse.site, beat, versions);
    if (!answer) co_return false;
    if (round == round_) pulse.versions = versions;
    // In a cluster, a log is also reset when its slot moves.
    if (pulse.site.tag.empty() && beat.cursor.epoch != 0 && answer->cursor.epoch != beat.cursor.epoch)
        pulse.site.node->resets.note();
    // A log of a ring that the fleet has left keeps nobody in touch.
    const Instant counts_from = is_ahead(versions) ? -Instant(purges_.settings().in_touch_for) : sent;
    ledger.hear(pulse.site.id, beat, *answer, counts_from, boot_clock(), net::wall_clock());
    for (auto& [id, other] : pulses_) {
        if (&other != &pulse && other.answered && ledger.owes_beat(id)) other.due.wake();
    }
    co_return true;
}

Task<> Heartbeats::leave() {
    std::vector<Task<>> farewells;
    for (auto& [_, pulse] : pulses_) {
        if (std::exchange(pulse.wanted, false)) farewells.push_back(purges_.log().leave(base_, pulse.site));
    }
    co_await net::all_of(farewells);
}

}  // namespace levee::fleet
