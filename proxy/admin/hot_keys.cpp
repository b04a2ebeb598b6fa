#include "admin/hot_keys.hpp"

#include <cmath>

#include <boost/json/value.hpp>

namespace levee::admin {
namespace {

namespace json = boost::json;

json::object hot_keys(const cache::Cache& cache) {
    const auto layout = cache.topology.layout();
    json::array keys;
    for (const store::HotKey& key : cache.hot_keys.list(store::HotKeys::Clock::now())) {
        keys.push_back({{"url", printable(key.url)},
                        {"rate", std::llround(key.rate)},
                        {"nodes", nodes_of(*layout, key.position, true)}});
    }
    return {{"keys", std::move(keys)}};
}

}  // namespace

json::array nodes_of(const store::Layout& layout, ring::Position position, bool hot) {
    json::array names;
    for (const store::Holder& holder : layout.writers(position, hot))
        names.emplace_back(holder.node->config.name);
    return names;
}

Task<Answer> get_hot_keys(Call& call) {
    co_return json_answer(hot_keys(call.context.worker.cache));
}

}  // namespace levee::admin
