#include "net/loop.hpp"

#include <boost/asio/basic_signal_set.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/post.hpp>

#include "net/asio.hpp"

namespace levee::net {
namespace {

using Timer =
    boost::asio::basic_waitable_timer<std::chrono::steady_clock,
                                      boost::asio::wait_traits<std::chrono::steady_clock>, Executor>;

/// A coroutine that frees itself when it ends, and until then is on its loop's list.
struct Root {
    struct promise_type : Spawned {
        promise_type(Loop& loop, Task<>& /*task*/) {
            frame = std::coroutine_handle<promise_type>::from_promise(*this);
            loop.asio().spawned.push_back(*this);
        }
        Root get_return_object() { return {}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() noexcept { std::terminate(); }
    };
};

Root run_to_end(Loop& /*loop*/, Task<> task) {
    co_await task;
}

Task<> watch_signals(Loop& loop, std::vector<int> numbers, std::function<void()> handle) {
    boost::asio::basic_signal_set<Executor> signals(loop.asio().context);
    for (const int number : numbers) signals.add(number);
    while (!co_await completion_of([&](auto done) { signals.async_wait(done); })) handle();
}

}  // namespace

Loop::Loop() : asio_(std::make_unique<Asio>()) {
    spawn(sweep());
}

Loop::~Loop() {
    abandon_tasks();
}

void Loop::run() {
    asio_->context.run();
}

void Loop::stop() {
    asio_->context.stop();
}

void Loop::abandon_tasks() {
    asio_->abandoned = true;
    while (!asio_->spawned.empty()) asio_->spawned.back().frame.destroy();
}

void Loop::post(std::function<void()> work) {
    boost::asio::post(asio_->context, std::move(work));
}

void Loop::spawn(Task<> task) {
    if (!asio_->abandoned) run_to_end(*this, std::move(task));
}

Task<> Loop::sleep(std::chrono::microseconds duration) {
    Timer timer(asio_->context, duration);
    co_await completion_of([&](auto done) { timer.async_wait(done); });
}

void Loop::on_signal(std::vector<int> signals, std::function<void()> handle) {
    spawn(watch_signals(*this, std::move(signals), std::move(handle)));
}

Task<> Loop::sweep() {
    Timer timer(asio_->context);
    for (;;) {
        timer.expires_after(sweep_period);
        co_await completion_of([&](auto done) { timer.async_wait(done); });
        ++sweeps_;
        decltype(asio_->chores) due;
        due.swap(asio_->chores);
        due.clear_and_dispose([](Chore* chore) { chore->attend(); });
        for (Deadline& deadline : asio_->deadlines) {
            if (deadline.due_ > uptime()) continue;
            deadline.never_expire();
            deadline.expire();
        }
    }
}

Deadline::Deadline(Loop& loop) : loop_(loop) {
    loop.asio().deadlines.push_back(*this);
}

}  // namespace levee::net
