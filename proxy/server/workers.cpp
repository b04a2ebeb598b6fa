#include "server/workers.hpp"

namespace levee::server {

Workers::Thread::Thread(Workers& all, cache::Cache& cache, writes::WriteNodes& write_nodes,
                        SiteRef first_site, std::size_t index)
    : site(std::move(first_site)),
      worker(cache, loop, index, config_of(site)),
      front(worker, write_nodes, all.access_log, all.phase) {
    servers.emplace_back(loop, site->config.listen, Server::Kind::plain, site, front, all.connections);
    if (site->tls)
        servers.emplace_back(loop, *site->config.tls.listen, Server::Kind::tls, site, front, all.connections);
}

Workers::Workers(cache::Cache& cache, writes::WriteNodes& write_nodes, const SiteRef& site) : cache_(cache) {
    access_log.open(site->config.access_log.path);
    for (std::size_t index = 0; index < site->config.workers; ++index)
        threads_.emplace_back(*this, cache, write_nodes, site, index);
}

Task<> Workers::reload(net::Loop& loop, SiteRef site) {
    std::deque<net::Signal> taken;
    for (Thread& thread : threads_) {
        thread.loop.post([&thread, site, waker = taken.emplace_back(loop).waker()] {
            thread.site = site;
            thread.worker.config = config_of(site);
            waker.wake();
        });
    }
    for (net::Signal& signal : taken) co_await signal.wait(std::chrono::seconds(10));
}

void Workers::start() {
    for (Thread& thread : threads_) thread.thread = std::thread([&thread] { thread.loop.run(); });
}

void Workers::wind_down() {
    for (Thread& thread : threads_) {
        ++connections;  // Stands for its backlogs, until the worker has counted them.
        thread.loop.post([this, &thread] {
            for (Server& server : thread.servers) server.wind_down();
            --connections;
        });
    }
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
