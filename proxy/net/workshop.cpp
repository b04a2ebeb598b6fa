#include "net/workshop.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "net/signal.hpp"

namespace levee::net {

struct Workshop::Threads : boost::asio::thread_pool {
    using thread_pool::thread_pool;
};

Workshop::Workshop(std::size_t threads) : threads_(std::make_unique<Threads>(threads)) {}

Workshop::~Workshop() = default;

Task<> Workshop::run(Loop& loop, std::function<void()> job) {
    Signal done(loop);
    boost::asio::post(*threads_, [&job, waker = done.waker()] {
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
