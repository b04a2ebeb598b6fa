#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include "cache/client.hpp"
#include "cache/flights.hpp"
#include "cache/once.hpp"
#include "cache/status.hpp"
#include "cache/uncacheable.hpp"
#include "config/config.hpp"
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
    Cache(const config::Config& settings, std::size_t workers);

    const config::Config& config;
    const std::string name;  ///< Tells this process from the rest of the fleet.

    store::MemoryTier memory;
    store::Placement placement;
    store::HotKeys hot_keys;
    store::LeaseBoard lease_board;
    std::deque<origin::Origin> origins;

    fleet::Purges purges;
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
};

/// What one loop has to itself.
struct Worker {
    Worker(Cache& shared_by_all, net::Loop& own_loop, std::size_t index);

    origin::Pool& pool_for(const policy::Inquiry& inquiry) { return pools[inquiry.route->origin]; }

    fleet::Base base() { return {loop, shared, dice}; }

    Cache& cache;
    net::Loop& loop;
    store::Reader& reader;
    net::Dice dice;
    store::Heat heat;
    store::SharedTier shared;
    std::deque<origin::Pool> pools;
    Stats stats;

    std::string variant;      ///< Scratch space, so that a lookup allocates nothing.
    std::string unannounced;  ///< The keys invalidated in this turn of the loop.
};

/// One request, and where its answer goes.
struct Exchange {
    Worker& worker;
    const policy::Inquiry& inquiry;
    Client& client;
};

}  // namespace levee::cache
