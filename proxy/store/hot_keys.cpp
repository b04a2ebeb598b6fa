#include "store/hot_keys.hpp"

#include <algorithm>
#include <cmath>

namespace levee::store {
namespace {

using Seconds = std::chrono::duration<double>;

/// Rates are averages that forget by a factor of e in this time.
constexpr Seconds memory{0.6};

constexpr double samples_a_period = 6;
constexpr double sparsest_sampling = 16;
constexpr std::size_t max_tracked = 16 * HotKeys::max_hot_keys;

}  // namespace

double HotKeys::Tracked::rate_at(Clock::time_point now) const {
    return rate * std::exp(-std::max(Seconds(now - updated), Seconds(0)) / memory);
}

unsigned HotKeys::sampling() const {
    const double requests_a_period = settings_.threshold * Seconds(report_period).count();
    return static_cast<unsigned>(std::clamp(requests_a_period / samples_a_period, 1.0, sparsest_sampling));
}

void HotKeys::report(const std::vector<sketch::HeavyKeeper::Counted>& samples, Clock::time_point now) {
    const double weight =
        sampling() * (1 - std::exp(-report_period / memory)) / Seconds(report_period).count();
    const std::scoped_lock lock(mutex_);
    std::erase_if(tracked_, [&](const auto& pair) {
        return pair.second.hot_until <= now && pair.second.rate_at(now) < settings_.threshold / 50;
    });
    for (const sketch::HeavyKeeper::Counted& counted : samples) {
        if (tracked_.size() >= max_tracked && !tracked_.contains(counted.hash)) continue;
        Tracked& key = tracked_[counted.hash];
        key.url = counted.label;
        key.rate = key.rate_at(now) + weight * counted.count;
        key.updated = now;
        if (key.rate < settings_.threshold) continue;
        if (key.hot_until <= now) ++ignitions_;
        key.hot_until = now + settings_.cool_after + report_period;
    }
}

std::vector<HotKey> HotKeys::list(Clock::time_point now) const {
    std::vector<HotKey> hot;
    const std::scoped_lock lock(mutex_);
    for (const auto& [position, key] : tracked_) {
        // Its requests since the last report are not in yet.
        if (key.hot_until > now) hot.push_back({position, key.url, key.rate_at(now - report_period)});
    }
    std::ranges::sort(hot, std::greater(), &HotKey::rate);
    hot.resize(std::min(hot.size(), max_hot_keys));
    return hot;
}

}  // namespace levee::store
