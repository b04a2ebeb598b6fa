#include "net/health.hpp"

#include <fmt/core.h>

#include "net/log.hpp"

namespace levee::net {

std::string Health::why() const {
    const std::scoped_lock lock(mutex_);
    return why_;
}

void Health::fail(std::string_view why) {
    const std::scoped_lock lock(mutex_);
    why_ = why;
    if (good_.exchange(false)) log::warn(fmt::format("{} {}: {}", subject_, failing_, why));
}

void Health::recover() {
    if (good()) return;
    const std::scoped_lock lock(mutex_);
    why_.clear();
    if (!good_.exchange(true)) log::info(fmt::format("{} {}", subject_, recovered_));
}

void Mishaps::note() {
    ++count_;
    const auto now = std::chrono::steady_clock::now();
    auto quiet_until = quiet_until_.load();
    if (now >= quiet_until &&
        quiet_until_.compare_exchange_strong(quiet_until, now + std::chrono::minutes(1)))
        log::warn(line_);
}

}  // namespace levee::net
