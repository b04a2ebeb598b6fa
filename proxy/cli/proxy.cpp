#include "cli/proxy.hpp"

#include <csignal>

#include <fmt/core.h>
#include <sys/resource.h>

#include "admin/api.hpp"
#include "cache/invalidation.hpp"
#include "cache/sweeper.hpp"
#include "fleet/heartbeats.hpp"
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
/// nodes, keeps in touch with the purge log, tends hot copies, sweeps, and answers the admin listener.
class Proxy {
public:
    explicit Proxy(const config::Config& config)
        : config_(config),
          cache_(config, config.workers + 1),
          control_(cache_, loop_, config.workers),
          heartbeats_(cache_.purges, control_.base()),
          invalidations_(cache_, loop_),
          workers_(cache_, config.listen),
          api_(control_, workers_),
          admin_(loop_, config.admin.listen, config, api_, admin_connections_) {
        for (redis::Node& node : cache_.placement.nodes())
            monitors_.emplace_back(loop_, node, subscriptions(monitors_.size()));
    }

    ~Proxy() {
        workers_.stop();
        loop_.abandon_tasks();
    }

    void run() {
        loop_.on_termination([this] { loop_.spawn(drain()); });
        for (redis::Monitor& monitor : monitors_) loop_.spawn(monitor.run());
        loop_.spawn(store::tend_hot_copies(loop_, cache_.hot_keys, control_.shared));
        for (std::size_t node = 0; node < monitors_.size(); ++node)
            loop_.spawn(cache::sweep_redis(control_, node));
        loop_.spawn(cache::sweep_memory(control_));
        loop_.spawn(cache_.purges.pay_debts(control_.base()));
        loop_.spawn(reclaim_memory());
        loop_.spawn(start());
        loop_.run();
    }

private:
    std::vector<redis::Subscription> subscriptions(std::size_t node) {
        store::LeaseBoard& board = cache_.lease_board;
        return {{board.channel(), [&board](std::string_view message) { board.deliver(message); }},
                invalidations_.subscription(node),
                heartbeats_.subscription(node)};
    }

    /// Clients wait in the backlog until every node has answered or failed, so a restart causes no misses.
    Task<> start() {
        // Under a stream of purges, the clocks may never be level.
        const Duration give_up = 4 * config_.redis.timeout;
        while (!heartbeats_.settled() && loop_.uptime() < give_up) co_await loop_.sleep(2ms);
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
        workers_.stop();
        co_await heartbeats_.leave();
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
    fleet::Heartbeats heartbeats_;
    cache::Invalidations invalidations_;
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
