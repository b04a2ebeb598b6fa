#include "net/workshop.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <sched.h>

#include "net/signal.hpp"

namespace levee::net {
namespace {

/// A batch thread takes no core from a worker by waking up. It keeps its full share of a busy one, where a
/// lower priority would leave pages uncompressed.
void give_way_to_workers() {
    const sched_param no_priority{};
    [[maybe_unused]] thread_local const int once = ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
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
        give_way_to_workers();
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
