#include "cli/proxy.hpp"

#include <csignal>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>

#include "admin/api.hpp"
#include "cache/invalidation.hpp"
#include "cache/sweeper.hpp"
#include "config/reload.hpp"
#include "net/log.hpp"
#include "origin/health_check.hpp"

namespace levee::cli {
namespace {

using namespace std::chrono_literals;
using config::Config;
using server::Phase;

/// The usual soft limit of 1,024 would be a limit on clients.
void raise_descriptor_limit() {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// Clients that took every descriptor would leave none for the origin, Redis and the admin listener.
void leave_descriptors(config::Clients& clients) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const std::size_t most = limit.rlim_cur / 4 * 3;
    if (clients.max_connections <= most) return;
    clients.max_connections = most;
    log::info(fmt::format("taking at most {} connections, since the limit on open files is {}", most,
                          limit.rlim_cur));
}

Config with_addresses_claimed(Config config) {
    config.listen = net::claim_address(config.listen);
    config.admin.listen = net::claim_address(config.admin.listen);
    if (config.tls.listen) config.tls.listen = net::claim_address(*config.tls.listen);
    return config;
}

/// The parts of a running proxy. The main thread's loop does all that serves no client: it takes part in the
/// fleet, tends hot copies, sweeps, delivers buffered writes, and answers the admin listener.
class Proxy {
public:
    explicit Proxy(const config::Flags& flags)
        : flags_(flags),
          written_(config::load(flags)),
          started_(with_addresses_claimed(written_)),
          cache_(started_, started_.workers + 1),
          site_(make_site(started_)),
          control_(cache_, loop_, started_.workers, config_of(site_)),
          invalidations_(cache_, loop_),
          member_(control_.base(), started_, cache_.purges, cache_.filters,
                  {cache_.lease_board.subscription(), invalidations_.subscription()}),
          write_nodes_(started_),
          courier_(control_, write_nodes_),
          workers_(cache_, write_nodes_, site_),
          api_({control_, workers_, member_, courier_, [this] { return reload(); }}),
          admin_(loop_, started_.admin.listen, server::Server::Kind::admin, site_, api_, admin_connections_) {
    }

    ~Proxy() {
        workers_.stop();
        loop_.abandon_tasks();
    }

    void run() {
        loop_.on_signal({SIGTERM, SIGINT}, [this] { loop_.spawn(drain()); });
        loop_.on_signal({SIGHUP}, [this] { loop_.spawn(reload_on_signal()); });
        loop_.spawn(store::tend_hot_copies(loop_, cache_.hot_keys, control_.shared));
        loop_.spawn(cache::sweep_redis(control_));
        loop_.spawn(cache::sweep_memory(control_));
        loop_.spawn(reclaim_memory());
        loop_.spawn(start());
        loop_.run();
    }

private:
    /// Throws std::runtime_error if a file that it names cannot be used.
    server::SiteRef make_site(Config config) {
        leave_descriptors(config.clients);
        cache_.enrol_origins(config);
        return std::make_shared<const server::Site>(std::move(config));
    }

    /// Starts looking after the filters and origins that are new.
    void follow_site() {
        cache_.filters.enrol(control_.base(), site_->config.routes);
        for (auto& [_, in_use] : checked_origins_) in_use = false;
        for (origin::Origin* origin : cache_.origins_of(site_->config)) {
            const auto [place, is_new] = checked_origins_.insert_or_assign(origin, true);
            if (is_new) start_health_checks(loop_, *origin, [&in_use = place->second] { return in_use; });
        }
    }

    /// Clients wait in the backlog until every node has answered or failed, so a restart causes no misses.
    Task<> start() {
        follow_site();
        co_await member_.join();
        const Duration give_up = loop_.uptime() + started_.writes.timeout;
        while (!courier_.settled() && loop_.uptime() < give_up) co_await loop_.sleep(2ms);
        if (workers_.phase != Phase::starting) co_return;
        workers_.phase = Phase::serving;
        workers_.start();
        if (started_.tls.listen)
            log::info(fmt::format("listening on https://{}", started_.tls.listen->text()));
        log::info(fmt::format("listening on http://{}", started_.listen.text()));
        log::info(fmt::format("admin on http://{}", started_.admin.listen.text()));
    }

    /// The new site, or nothing and the reason.
    server::SiteRef read_site(admin::Reloaded& result) try {
        if (workers_.phase != Phase::serving)
            throw std::runtime_error(fmt::format("the proxy is {}", name_of(workers_.phase.load())));
        Config next = config::load(flags_);
        result.needs_restart = config::keep_fixed_settings(written_, next);
        config::keep_fixed_settings(started_, next);
        server::SiteRef site = make_site(std::move(next));
        workers_.access_log.open(site->config.access_log.path);
        return site;
    } catch (const std::runtime_error& error) {
        result.error = error.what();
        return nullptr;
    }

    Task<admin::Reloaded> reload() {
        admin::Reloaded result;
        const server::SiteRef site = read_site(result);
        if (!site) {
            log::warn("nothing was reloaded: " + result.error);
            co_return result;
        }
        const bool has_other_nodes =
            !std::ranges::is_permutation(site->config.redis.nodes, site_->config.redis.nodes);
        site_ = site;
        control_.config = config_of(site);
        follow_site();
        write_nodes_.configure(site->config.writes.nodes);
        courier_.follow_nodes();
        co_await workers_.reload(loop_, site);
        if (has_other_nodes && member_.keeper.etcd() == nullptr) {
            co_await member_.migration.switch_to(site->config.redis.nodes);
        } else if (has_other_nodes) {
            member_.keeper.learn_passwords(site->config.redis.nodes);
            log::warn("redis.nodes only seeds the ring in etcd: change that with levee ring");
        }
        log::info(result.needs_restart.empty() ? "reloaded"
                                               : fmt::format("reloaded, but these need a restart: {}",
                                                             fmt::join(result.needs_restart, "; ")));
        co_return result;
    }

    Task<> reload_on_signal() { co_await reload(); }

    /// What the fleet would never get if this process ended now.
    std::size_t debts() const {
        std::size_t owed = cache_.purges.owed();
        for (const fleet::Filter* filter : cache_.filters.all()) owed += filter->owed();
        return owed;
    }

    /// A second signal does not wait.
    Task<> drain() {
        const config::Clients limits = site_->config.clients;
        if (workers_.phase.exchange(Phase::draining) == Phase::serving) {
            log::info("finishing the open requests");
            // A balancer needs time to see the health check fail.
            co_await loop_.sleep(limits.drain_delay);
            workers_.wind_down();
            const Duration give_up = loop_.uptime() + limits.drain_timeout;
            do {
                co_await loop_.sleep(10ms);
            } while ((workers_.connections > 0 || debts() > 0) && loop_.uptime() < give_up);
        }
        if (debts() > 0) {
            log::warn(fmt::format(
                "stopping with {} purges or filter ids that Redis has not taken: repeat them", debts()));
        }
        workers_.stop();
        co_await cache_.filters.leave(control_.base());
        co_await member_.heartbeats.leave();
        loop_.stop();
    }

    Task<> reclaim_memory() {
        for (;;) {
            co_await loop_.sleep(1s);
            cache_.memory.reclaim();
        }
    }

    const config::Flags& flags_;
    const Config written_;
    const Config started_;  ///< The same, with the ports that it got.
    net::Loop loop_;
    cache::Cache cache_;
    server::SiteRef site_;
    cache::Worker control_;
    cache::Invalidations invalidations_;
    fleet::Member member_;
    writes::WriteNodes write_nodes_;
    writes::Courier courier_;
    server::Workers workers_;
    admin::Api api_;
    std::atomic<std::size_t> admin_connections_ = 0;
    server::Server admin_;
    std::map<const origin::Origin*, bool> checked_origins_;  ///< And whether a route still uses each.
};

}  // namespace

void run_proxy(const config::Flags& flags) {
    raise_descriptor_limit();
    // Both stand for a write that has failed, which is handled where it was tried.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    Proxy(flags).run();
}

}  // namespace levee::cli
