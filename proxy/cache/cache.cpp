#include "cache/cache.hpp"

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

Cache::Cache(const config::Config& settings, std::size_t workers)
    : config(settings),
      name(fmt::format("{:016x}", net::random_seed())),
      memory(config.memory_size, workers, net::random_seed()),
      placement(config, all_scripts()),
      hot_keys(config.hot_keys),
      lease_board(fmt::format("{}:proxy:{}", config.redis.key_namespace, name)),
      origins(config.origins.begin(), config.origins.end()),
      purges(config, name),
      flights(net::random_seed()),
      uncacheable(net::random_seed()),
      workshop(config.workers),
      compressions(compressions_a_worker * config.workers, 0),
      spool_health("spool directory " + config.clients.spool_directory, "takes no uploads",
                   "takes uploads again") {}

Worker::Worker(Cache& shared_by_all, net::Loop& own_loop, std::size_t index)
    : cache(shared_by_all),
      loop(own_loop),
      reader(cache.memory.reader(index)),
      heat(loop, cache.hot_keys, dice),
      shared(loop, cache.placement, store::hot_copy_life(cache.config.hot_keys)) {
    for (origin::Origin& origin : cache.origins) pools.emplace_back(loop, origin);
}

}  // namespace levee::cache
