#include "net/signal.hpp"

#include <atomic>

#include <boost/asio/post.hpp>

#include "net/asio.hpp"

namespace levee::net {

struct Waker::State {
    explicit State(Loop& owner) : loop(owner) {}

    /// By the time this runs, the wait that it was meant for may be over and another begun.
    static void resume_soon(const std::shared_ptr<State>& state) {
        boost::asio::post(state->loop.asio().context, [state] {
            if (state->task && (state->raised || state->timed_out))
                std::exchange(state->task, nullptr).resume();
        });
    }

    Loop& loop;
    std::atomic<bool> raised = false;
    bool timed_out = false;
    std::coroutine_handle<> task;
};

void Waker::wake() const {
    if (!state_->raised.exchange(true)) State::resume_soon(state_);
}

Signal::Signal(Loop& loop) : Deadline(loop) {
    waker_.state_ = std::make_shared<Waker::State>(loop);
}

Signal::~Signal() {
    waker_.state_->task = nullptr;
}

bool Signal::raised() const {
    return waker_.state_->raised;
}

void Signal::park(std::coroutine_handle<> task, Duration timeout) {
    waker_.state_->task = task;
    if (timeout != forever) expire_after(timeout);
}

bool Signal::lower() {
    never_expire();
    waker_.state_->timed_out = false;
    return waker_.state_->raised.exchange(false);
}

void Signal::expire() {
    waker_.state_->timed_out = true;
    Waker::State::resume_soon(waker_.state_);
}

}  // namespace levee::net
