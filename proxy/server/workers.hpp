#pragma once

#include <atomic>
#include <deque>
#include <thread>
#include <vector>

#include "cache/cache.hpp"
#include "server/front.hpp"
#include "server/server.hpp"

namespace levee::server {

/// The threads that serve the public listener, each with a loop of its own.
class Workers {
public:
    /// Listens, and throws std::runtime_error if it cannot. Nothing is served before `start`.
    Workers(cache::Cache& cache, const config::Address& address);
    ~Workers() { stop(); }

    void start();

    /// Fails the health check, takes no more connections, and lets the open requests finish.
    void wind_down();

    /// Ends the threads, and whatever they were still doing.
    void stop();

    template <class Visit>
    void each(Visit visit) const {
        for (const Thread& thread : threads_) visit(thread.worker);
    }

    std::atomic<Phase> phase = Phase::starting;
    std::atomic<std::size_t> connections = 0;

private:
    struct Thread {
        Thread(Workers& all, cache::Cache& cache, const config::Address& address, std::size_t index);

        net::Loop loop;
        cache::Worker worker;
        Front front;
        Server server;
        std::thread thread;
    };

    cache::Cache& cache_;
    std::deque<Thread> threads_;
};

}  // namespace levee::server
