#pragma once

#include <coroutine>
#include <memory>

#include "net/loop.hpp"

namespace levee::net {

/// Wakes a Signal from any thread, even one that is gone.
class Waker {
public:
    void wake() const;

private:
    friend class Signal;
    struct State;
    std::shared_ptr<State> state_;
};

/// What one task waits on. A wake-up that comes before the wait is kept for it.
class Signal final : private Deadline {
public:
    static constexpr Duration forever = Duration::max();

    explicit Signal(Loop& loop);
    ~Signal();

    const Waker& waker() const { return waker_; }
    void wake() const { waker_.wake(); }

    /// True if it was woken, false if the time ran out.
    auto wait(Duration timeout) {
        struct Awaiter {
            Signal* signal;
            Duration timeout;
            bool await_ready() const { return signal->raised(); }
            void await_suspend(std::coroutine_handle<> task) const { signal->park(task, timeout); }
            bool await_resume() const { return signal->lower(); }
        };
        return Awaiter{this, timeout};
    }

private:
    bool raised() const;
    void park(std::coroutine_handle<> task, Duration timeout);
    bool lower();
    void expire() override;

    Waker waker_;
};

}  // namespace levee::net
