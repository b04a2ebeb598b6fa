#include "cache/purge.hpp"

#include "cache/sweeper.hpp"
#include "fleet/subjects.hpp"

namespace levee::cache {

Task<Purged> purge(Worker& worker, const policy::PurgeOrder& order) {
    Cache& cache = worker.cache;
    fleet::Purge purge;
    Purged result{fleet::plan_purge(order, worker.config->routes, purge)};
    if (!result.refusal.empty()) co_return result;

    result.complete = co_await cache.purges.purge(worker.base(), std::move(purge.subjects), purge.soft);
    (result.complete ? worker.stats.purges : worker.stats.incomplete_purges).add();
    if (purge.soft) co_return result;
    if (purge.names_others) {
        ++cache.sweeps_wanted;
    } else if (worker.shared.enabled()) {
        worker.loop.spawn(sweep_keys(worker, std::move(purge.keys)));
    }
    co_return result;
}

}  // namespace levee::cache
