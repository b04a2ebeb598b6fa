#include "cli/proxy.hpp"

#include <csignal>

#include <fmt/core.h>
#include <sys/resource.h>

#include "admin/api.hpp"
#include "net/log.hpp"
#include "server/workers.hpp"

namespace levee::cli {
namespace {

using namespace std::chrono_literals;
using server::Phase;

/// The usual soft limit of 1,024 would be a limit on clients.
void raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// The parts of a running proxy. The main thread's loop does all that serves no client: it watches the Redis
/// nodes, tends hot copies and answers the admin listener.
class Proxy {
public:
    explicit Proxy(const config::Config& config)
        : config_(config),
          cache_(config, config.workers + 1),
          control_(cache_, loop_, config.workers),
          workers_(cache_, config.listen),
          api_(control_, workers_),
          admin_(loop_, config.admin.listen, config, api_, admin_connections_) {
        for (redis::Node& node : cache_.placement.nodes())
            monitors_.emplace_back(loop_, node, cache_.subscriptions());
    }

    ~Proxy() {
        workers_.stop();
        loop_.abandon_tasks();
    }

    void run() {
        loop_.on_termination([this] { loop_.spawn(drain()); });
        for (redis::Monitor& monitor : monitors_) loop_.spawn(monitor.run());
        loop_.spawn(store::tend_hot_copies(loop_, cache_.hot_keys, control_.shared));
        loop_.spawn(reclaim_memory());
        loop_.spawn(start());
        loop_.run();
    }

private:
    /// Clients wait in the backlog until every node has answered or failed, so a restart causes no misses.
    Task<> start() {
        while (!std::ranges::all_of(cache_.placement.nodes(),
                                    [](const auto& node) { return node.probed.load(); })) {
            co_await loop_.sleep(2ms);
        }
        if (workers_.phase != Phase::starting) co_return;
        workers_.phase = Phase::serving;
        workers_.start();
        log::info(fmt::format("listening on http://{}", config_.listen.text()));
        log::info(fmt::format("admin on http://{}", config_.admin.listen.text()));
    }

    /// A second signal does not wait.
    Task<> drain() {
        if (workers_.phase != Phase::draining) {
            log::info("finishing the open requests");
            workers_.wind_down();
            const Duration give_up = loop_.uptime() + config_.clients.drain_timeout;
            do {
                co_await loop_.sleep(10ms);
            } while (workers_.connections > 0 && loop_.uptime() < give_up);
        }
        loop_.stop();
    }

    Task<> reclaim_memory() {
        for (;;) {
            co_await loop_.sleep(1s);
            cache_.memory.reclaim();
        }
    }

    const config::Config& config_;
    net::Loop loop_;
    cache::Cache cache_;
    cache::Worker control_;
    std::deque<redis::Monitor> monitors_;
    server::Workers workers_;
    admin::Api api_;
    std::atomic<std::size_t> admin_connections_ = 0;
    server::Server admin_;
};

}  // namespace

void run_proxy(config::Config config) {
    raise_descriptor_limit();
    std::signal(SIGPIPE, SIG_IGN);
    config.listen = net::claim_address(config.listen);
    config.admin.listen = net::claim_address(config.admin.listen);
    Proxy(config).run();
}

}  // namespace levee::cli
