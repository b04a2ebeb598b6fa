#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace levee::net {

/// Whether something works, and if not, why. Each change is logged once, however many threads notice it.
class Health {
public:
    /// Lines read `<subject> <failing>: <why>` and `<subject> <recovered>`.
    Health(std::string subject, std::string_view failing, std::string_view recovered)
        : subject_(std::move(subject)), failing_(failing), recovered_(recovered) {}

    bool good() const { return good_.load(std::memory_order_relaxed); }
    std::string why() const;

    void fail(std::string_view why);
    void recover();

private:
    const std::string subject_;
    const std::string_view failing_;
    const std::string_view recovered_;
    std::atomic<bool> good_ = true;
    mutable std::mutex mutex_;
    std::string why_;
};

/// Counts a mishap that is over as soon as it is noticed, and logs it at most once a minute.
class Mishaps {
public:
    explicit Mishaps(std::string line) : line_(std::move(line)) {}

    void note();
    std::uint64_t count() const { return count_; }

private:
    const std::string line_;
    std::atomic<std::uint64_t> count_ = 0;
    std::atomic<std::chrono::steady_clock::time_point> quiet_until_{};
};

}  // namespace levee::net
