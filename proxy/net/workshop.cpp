#include "net/workshop.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <sys/resource.h>

#include "net/signal.hpp"

namespace levee::net {
namespace {

/// Lets a loop that wakes have this thread's processor at once. Beside a loop that never rests, the thread
/// still gets a tenth of it. On Linux a priority is the thread's own.
void give_way_to_loops() {
    constexpr int humbler_by = 10;
    thread_local bool has_given_way = false;
    if (!std::exchange(has_given_way, true))
        ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + humbler_by);
}

}  // namespace

struct Workshop::Threads : boost::asio::thread_pool {
    using thread_pool::thread_pool;
};

Workshop::Workshop(std::size_t threads) : threads_(std::make_unique<Threads>(threads)) {}

Workshop::~Workshop() = default;

Task<> Workshop::run(Loop& loop, std::function<void()> job) {
    Signal done(loop);
    boost::asio::post(*threads_, [&job, waker = done.waker()] {
        give_way_to_loops();
        job();
        waker.wake();
    });
    // The job uses its caller's memory, so the caller cannot leave early.
    co_await done.wait(Signal::forever);
}

void Workshop::stop() {
    threads_->stop();
    threads_->join();
}

}  // namespace levee::net
