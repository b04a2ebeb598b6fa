#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

namespace kit {

/// How long the kit waits for anything. Only a failing test waits this long, so it can be generous.
inline constexpr std::chrono::seconds patience{20};

/// Whether `condition` comes true before patience runs out.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// A barrier: returns once `count` gives `expected`, or throws with what it gave last.
void await_count(const std::string& what, std::size_t expected, const std::function<std::size_t()>& count);

/// Holds the kit's threads back until the test lets them go. It starts closed.
class Gate {
public:
    void open() { set(true); }
    void close() { set(false); }

    /// False if the thread was told to stop first.
    bool pass(const std::stop_token& stop);

private:
    void set(bool is_open);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    bool open_ = false;
};

/// Fails the running test without throwing, as a destructor must. For the main thread only.
void report_failure(const std::string& message);

}  // namespace kit
