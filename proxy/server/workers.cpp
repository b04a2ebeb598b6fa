#include "server/workers.hpp"

namespace levee::server {

Workers::Thread::Thread(Workers& all, cache::Cache& cache, const config::Address& address, std::size_t index)
    : worker(cache, loop, index),
      front(worker, all.phase),
      server(loop, address, cache.config, front, all.connections) {}

Workers::Workers(cache::Cache& cache, const config::Address& address) : cache_(cache) {
    for (std::size_t index = 0; index < cache.config.workers; ++index)
        threads_.emplace_back(*this, cache, address, index);
}

void Workers::start() {
    for (Thread& thread : threads_) thread.thread = std::thread([&thread] { thread.loop.run(); });
}

void Workers::wind_down() {
    phase = Phase::draining;
    for (Thread& thread : threads_) thread.loop.post([&thread] { thread.server.wind_down(); });
}

void Workers::stop() {
    for (Thread& thread : threads_) thread.loop.stop();
    for (Thread& thread : threads_) {
        if (thread.thread.joinable()) thread.thread.join();
    }
    // A task that is destroyed may still wake one on another loop, so all the loops outlast all the tasks.
    cache_.workshop.stop();
    for (Thread& thread : threads_) thread.loop.abandon_tasks();
}

}  // namespace levee::server
