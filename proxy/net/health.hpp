#pragma once

#include <atomic>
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

}  // namespace levee::net
