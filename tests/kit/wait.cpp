#include "kit/wait.hpp"

#include <stdexcept>
#include <thread>

#include "kit/catch.hpp"

namespace kit {

bool eventually(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return true;
}

void await_count(const std::string& what, std::size_t expected, const std::function<std::size_t()>& count) {
    std::size_t last = 0;
    const auto reached = [&] {
        last = count();
        return last == expected;
    };
    if (eventually(reached)) return;
    throw std::runtime_error(what + " is " + std::to_string(last) + ", not " + std::to_string(expected));
}

bool Gate::pass(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    return changed_.wait(lock, stop, [this] { return open_; });
}

void Gate::set(bool is_open) {
    const std::lock_guard lock(mutex_);
    open_ = is_open;
    changed_.notify_all();
}

void report_failure(const std::string& message) {
    FAIL_CHECK(message);
}

}  // namespace kit
