#pragma once

#include <atomic>
#include <deque>
#include <thread>

#include "cache/cache.hpp"
#include "server/front.hpp"
#include "server/server.hpp"

namespace levee::server {

/// The threads that serve the public listeners, each with a loop of its own.
class Workers {
public:
    /// Listens, and throws std::runtime_error if it cannot. Nothing is served before `start`.
    Workers(cache::Cache& cache, writes::WriteNodes& write_nodes, const SiteRef& site);
    ~Workers() { stop(); }

    void start();

    /// Until every worker goes by the new site.
    Task<> reload(net::Loop& loop, SiteRef site);

    /// Takes no more connections, and lets the open requests finish.
    void wind_down();

    /// Ends the threads, and whatever they were still doing.
    void stop();

    template <class Visit>
    void each(Visit visit) const {
        for (const Thread& thread : threads_) visit(thread.worker);
    }

    std::atomic<Phase> phase = Phase::starting;
    std::atomic<std::size_t> connections = 0;
    AccessLog access_log;

private:
    struct Thread {
        Thread(Workers& all, cache::Cache& cache, writes::WriteNodes& write_nodes, SiteRef first_site,
               std::size_t index);

        net::Loop loop;
        SiteRef site;
        cache::Worker worker;
        Front front;
        std::deque<Server> servers;
        std::thread thread;
    };

    cache::Cache& cache_;
    std::deque<Thread> threads_;
};

}  // namespace levee::server
