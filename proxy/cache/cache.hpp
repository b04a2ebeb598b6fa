#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "cache/client.hpp"
#include "cache/flights.hpp"
#include "cache/once.hpp"
#include "cache/status.hpp"
#include "cache/uncacheable.hpp"
#include "config/config.hpp"
#include "fleet/filter.hpp"
#include "fleet/purges.hpp"
#include "net/counter.hpp"
#include "net/dice.hpp"
#include "net/workshop.hpp"
#include "origin/pool.hpp"
#include "store/heat.hpp"
#include "store/lease_board.hpp"
#include "store/memory_tier.hpp"
#include "store/shared_tier.hpp"

namespace levee::cache {

/// What all the workers of a process share.
struct Cache {
    /// It keeps references to the settings that take a restart.
    Cache(const config::Config& config, std::size_t workers);

    /// Has the routes name their origins by this process's numbers, which stay the same through reloads.
    /// Throws std::runtime_error if an origin's TLS files cannot be used.
    void enrol_origins(config::Config& config);
    std::vector<origin::Origin*> origins_of(const config::Config& config) const;

    const std::string name;  ///< Tells this process from the rest of the fleet.

    store::MemoryTier memory;
    store::Topology topology;
    store::HotKeys hot_keys;
    store::LeaseBoard lease_board;
    net::Registry<origin::Origin> origins;

    fleet::Purges purges;
    fleet::Filters filters;
    std::atomic<std::uint64_t> sweeps_wanted = 0;

    Flights flights;
    Uncacheable uncacheable;
    Once parts;

    net::Workshop workshop;
    origin::Gate compressions;
    std::atomic<std::uint64_t> spooled_bytes = 0;
    net::Health spool_health;
};

struct Stats {
    std::array<net::Counter, count_of<Outcome>> requests;
    net::Counter waiters;
    net::Counter lease_waiters;
    net::Counter refreshes;
    net::Counter compressions;
    net::Counter invalidations;

    net::Counter purges;
    net::Counter incomplete_purges;
    net::Histogram waits;  ///< For a head, of the requests that were not answered at once.
    origin::Stats origin;
};

/// Whether something has lately worked at least three times in four.
class Luck {
public:
    void note(bool worked) { score_ = std::clamp(score_ + (worked ? 1 : -3), 0, 2 * good); }
    bool is_good() const { return score_ >= good; }

private:
    static constexpr int good = 32;
    int score_ = 0;
};

/// What one loop has to itself.
struct Worker {
    Worker(Cache& shared_by_all, net::Loop& own_loop, std::size_t index,
           std::shared_ptr<const config::Config> first_config);

    origin::Pool& pool_for(const policy::Inquiry& inquiry) { return pool_for(inquiry.route->origin); }
    origin::Pool& pool_for(std::size_t origin);

    fleet::Base base() { return {loop, shared, dice}; }

    Cache& cache;
    std::shared_ptr<const config::Config>
        config;  ///< A reload replaces it, so no reference may outlast a wait.
    net::Loop& loop;
    store::Reader& reader;
    net::Dice dice;
    store::Heat heat;
    store::SharedTier shared;
    Luck redis_luck;  ///< At finding a fresh entry with the first lookup.
    std::vector<std::unique_ptr<origin::Pool>> pools;
    Stats stats;

    std::string variant;      ///< Scratch space, so that a lookup allocates nothing.
    std::string head;         ///< Likewise, for a stored head. It lasts until the next wait.
    std::string unannounced;  ///< The keys invalidated in this turn of the loop.
};

/// One request, and where its answer goes.
struct Exchange {
    Worker& worker;
    const policy::Inquiry& inquiry;
    Client& client;
};

}  // namespace levee::cache
