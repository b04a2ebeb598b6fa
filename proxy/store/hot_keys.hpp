#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "config/config.hpp"
#include "ring/ring.hpp"
#include "sketch/heavy_keeper.hpp"

namespace levee::store {

struct HotKey {
    ring::Position position = 0;
    std::string url;
    double rate = 0;
};

/// Which keys are hot at this proxy, from what its workers have counted.
class HotKeys {
public:
    using Clock = std::chrono::steady_clock;

    static constexpr Duration report_period{250};
    static constexpr std::size_t max_hot_keys = 256;

    explicit HotKeys(const config::HotKeys& settings) : settings_(settings) {}

    /// One request in this many is counted: few, yet enough to see a key at the threshold in one period.
    unsigned sampling() const;

    /// Takes one worker's samples of the last period.
    void report(const std::vector<sketch::HeavyKeeper::Counted>& samples, Clock::time_point now);

    /// Hottest first. A key stays hot until it has been below the threshold for `cool_after`.
    std::vector<HotKey> list(Clock::time_point now) const;

    /// Goes up whenever a key turns hot.
    std::uint64_t ignitions() const { return ignitions_; }

private:
    struct Tracked {
        double rate_at(Clock::time_point now) const;

        std::string url;
        double rate = 0;
        Clock::time_point updated;
        Clock::time_point hot_until;
    };

    const config::HotKeys& settings_;
    mutable std::mutex mutex_;
    std::unordered_map<ring::Position, Tracked> tracked_;
    std::atomic<std::uint64_t> ignitions_ = 0;
};

}  // namespace levee::store
