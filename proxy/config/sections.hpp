#pragma once

#include <vector>

#include "config/config.hpp"
#include "config/section.hpp"

namespace levee::config {

struct RedisNodes {
    void operator()(const Value& list, std::vector<RedisNode>& nodes) const;
    static Keys keys();
};

struct TlsReader {
    void operator()(const Value& map, Tls& tls) const;
    static Keys keys();
};

Section<Origin> origin_section();
Section<Etcd> etcd_section();
Section<Resharding> resharding_section();
Section<Clients> clients_section();
Section<Admin> admin_section();
Section<AccessLog> access_log_section();
Section<Config> memory_section();
Section<Redis> redis_section();
Section<HotKeys> hot_keys_section();
Section<Purge> purge_section();

/// What `cache:` holds, and a route may.
Section<policy::Rules> rules_section();

/// Reads a URL or `{url, name, weight}`, and refuses a name that is taken.
void add_redis_node(const Value& value, std::vector<RedisNode>& nodes);

}  // namespace levee::config
