#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "net/recycler.hpp"

namespace levee::net {

namespace detail {

template <class T>
struct Returns {
    std::optional<T> value;
    void return_value(T result) { value.emplace(std::move(result)); }
    T take() { return std::move(*value); }
};

template <>
struct Returns<void> {
    void return_void() {}
    void take() {}
};

}  // namespace detail

/// A coroutine that stays on one loop. It starts when it is awaited, or earlier by `start`.
///
/// Unlike Asio's awaitable it carries no executor, so a call costs one recycled frame, and the layers that
/// only decide what to wait for compile without Asio.
template <class T = void>
class [[nodiscard]] Task {
public:
    struct promise_type : detail::Returns<T> {
        struct Finish : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
                return self.promise().caller;
            }
        };

#ifndef __SANITIZE_ADDRESS__  // It must see every frame's life.
        static void* operator new(std::size_t size) {
            return recycler::take(size);
        }  // NOLINT(misc-new-delete-overloads)
        static void operator delete(void* frame, std::size_t size) { recycler::give_back(frame, size); }
#endif

        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_always initial_suspend() noexcept { return {}; }
        Finish final_suspend() noexcept { return {}; }
        void unhandled_exception() noexcept { std::terminate(); }

        std::coroutine_handle<> caller = std::noop_coroutine();
        bool started = false;
    };

    /// For a function that has found no need to wait, and so none for a frame.
    template <class... Result>
        requires(sizeof...(Result) == (std::is_void_v<T> ? 0 : 1))
    static Task done(Result... result) {
        Task task(nullptr);
        (task.early_.return_value(std::move(result)), ...);
        return task;
    }

    Task(Task&& other) noexcept
        : frame_(std::exchange(other.frame_, nullptr)), early_(std::move(other.early_)) {}
    Task& operator=(Task&&) = delete;
    ~Task() {
        if (frame_) frame_.destroy();
    }

    /// Runs it beside its caller, who must still await it.
    void start() {
        if (frame_ && !std::exchange(frame_.promise().started, true)) frame_.resume();
    }

    // A task that never waits returns here, so a loop of such tasks does not deepen the stack.
    bool await_ready() {
        start();
        return !frame_ || frame_.done();
    }
    void await_suspend(std::coroutine_handle<> caller) noexcept { frame_.promise().caller = caller; }
    T await_resume() { return frame_ ? frame_.promise().take() : early_.take(); }

private:
    explicit Task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

    std::coroutine_handle<promise_type> frame_;
    [[no_unique_address]] detail::Returns<T> early_;
};

/// Runs the tasks side by side, until all have ended.
inline Task<> all_of(std::span<Task<>> tasks) {
    for (Task<>& task : tasks) task.start();
    for (Task<>& task : tasks) co_await task;
}

}  // namespace levee::net

namespace levee {
using net::Task;
}
