#pragma once

#include <coroutine>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <boost/intrusive/list_hook.hpp>

#include "http/date.hpp"
#include "net/task.hpp"

namespace levee::net {

class Deadline;

/// One thread's event loop. Only `post` and `stop` may be called from other threads.
class Loop {
public:
    /// Deadlines are counted in sweeps, so setting one reads no clock and arms no timer, and a process that
    /// was paused does not blame its peers.
    static constexpr Duration sweep_period{100};

    Loop();
    ~Loop();

    void run();
    void stop();

    /// Destroys the tasks that were still waiting when the loop stopped.
    void abandon_tasks();

    void post(std::function<void()> work);

    /// Starts a task that nobody awaits.
    void spawn(Task<> task);

    /// Resumes after everything that is ready now has had its turn.
    auto yield() {
        struct Awaiter : std::suspend_always {
            Loop* loop;
            void await_suspend(std::coroutine_handle<> task) const { loop->post(task); }
        };
        return Awaiter{{}, this};
    }

    Task<> sleep(std::chrono::microseconds duration);

    void on_signal(std::vector<int> signals, std::function<void()> handle);

    /// How long the loop has run, to the last sweep.
    Duration uptime() const { return sweeps_ * sweep_period; }

    struct Asio;
    Asio& asio() { return *asio_; }

private:
    friend class Deadline;
    Task<> sweep();

    std::unique_ptr<Asio> asio_;
    std::int64_t sweeps_ = 0;
};

using ListHook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Something whose wait the loop's sweep cuts short: never early, and at most two sweeps late.
class Deadline : public ListHook {
public:
    Deadline(const Deadline&) = delete;

    void expire_after(Duration timeout) { due_ = loop_.uptime() + timeout + Loop::sweep_period; }
    void never_expire() { due_ = Duration::max(); }
    Loop& loop() const { return loop_; }

protected:
    explicit Deadline(Loop& loop);
    ~Deadline() = default;

private:
    friend class Loop;

    /// Must not resume anything itself.
    virtual void expire() = 0;

    Loop& loop_;
    Duration due_ = Duration::max();
};

}  // namespace levee::net
