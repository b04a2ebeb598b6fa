#include "cache/cache.hpp"

#include <ranges>
#include <unordered_set>

#include <fmt/core.h>

#include "fleet/scripts.hpp"
#include "store/scripts.hpp"

namespace levee::cache {
namespace {

/// Past this many at once, clients get their responses uncompressed.
constexpr std::size_t compressions_a_worker = 16;

std::vector<redis::Script> all_scripts() {
    std::vector<redis::Script> scripts(std::begin(store::lua::all), std::end(store::lua::all));
    scripts.insert(scripts.end(), std::begin(fleet::lua::all), std::end(fleet::lua::all));
    return scripts;
}

}  // namespace

Cache::Cache(const config::Config& config, std::size_t workers)
    : name(fmt::format("{:016x}", net::random_seed())),
      memory(config.memory_size, workers, net::random_seed()),
      topology(config, all_scripts()),
      hot_keys(config.hot_keys),
      lease_board(fmt::format("{}:proxy:{}", config.redis.key_namespace, name)),
      purges(config, name),
      filters(config.filters, purges),
      flights(net::random_seed()),
      uncacheable(net::random_seed()),
      workshop(config.workers),
      compressions(compressions_a_worker * config.workers, 0),
      spool_health("the spool directory", "takes no uploads", "takes uploads again") {}

void Cache::enrol_origins(config::Config& config) {
    for (policy::Route& route : config.routes)
        route.origin = origins.get(config.origins[route.origin]).number;
}

std::vector<origin::Origin*> Cache::origins_of(const config::Config& config) const {
    std::vector<origin::Origin*> used;
    std::unordered_set<std::size_t> seen;
    for (const policy::Route& route : config.routes | std::views::reverse) {
        if (seen.insert(route.origin).second) used.push_back(&origins[route.origin]);
    }
    return used;
}

Worker::Worker(Cache& shared_by_all, net::Loop& own_loop, std::size_t index,
               std::shared_ptr<const config::Config> first_config)
    : cache(shared_by_all),
      config(std::move(first_config)),
      loop(own_loop),
      reader(cache.memory.reader(index)),
      heat(loop, cache.hot_keys, dice),
      shared(loop, cache.topology, store::hot_copy_life(config->hot_keys)) {}

origin::Pool& Worker::pool_for(std::size_t origin) {
    if (origin >= pools.size()) pools.resize(origin + 1);
    if (!pools[origin])
        pools[origin] = std::make_unique<origin::Pool>(loop, cache.origins[origin], &stats.origin);
    return *pools[origin];
}

}  // namespace levee::cache
