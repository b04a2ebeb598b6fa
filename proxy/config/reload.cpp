#include "config/reload.hpp"

#include "config/addresses.hpp"

namespace levee::config {

std::vector<std::string> keep_fixed_settings(const Config& running, Config& next) {
    std::vector<std::string> changed;
    const auto keep = [&](std::string_view key, const auto& old, auto& wanted) {
        if (wanted != old) changed.emplace_back(key);
        wanted = old;
    };
    keep("listen", running.listen, next.listen);
    keep("admin.listen", running.admin.listen, next.admin.listen);
    if (running.tls.listen.has_value() != next.tls.listen.has_value()) keep("tls", running.tls, next.tls);
    keep("tls.listen", running.tls.listen, next.tls.listen);
    keep("workers", running.workers, next.workers);
    keep("memory.size", running.memory_size, next.memory_size);
    keep("hot_keys", running.hot_keys, next.hot_keys);
    keep("etcd", running.etcd, next.etcd);
    keep("resharding", running.resharding, next.resharding);
    keep("filters", running.filters, next.filters);
    keep("writes.appendfsync", running.writes.syncs_always, next.writes.syncs_always);
    keep("writes.timeout", running.writes.timeout, next.writes.timeout);
    keep("purge.in_touch_for", running.purge.in_touch_for, next.purge.in_touch_for);
    keep("purge.timeout", running.purge.timeout, next.purge.timeout);
    keep("purge.max_records", running.purge.max_records, next.purge.max_records);
    keep("purge.max_log_size", running.purge.max_log_size, next.purge.max_log_size);

    // The admin listener stays where it is, and beyond loopback it must not lose its token.
    if (next.admin.token.empty() && !is_loopback(running.admin.listen))
        keep("admin.token", running.admin.token, next.admin.token);

    std::vector<RedisNode> nodes = std::exchange(next.redis.nodes, running.redis.nodes);
    keep("redis, but for its nodes", running.redis, next.redis);
    if (next.redis.cluster.empty()) next.redis.nodes = std::move(nodes);
    return changed;
}

}  // namespace levee::config
