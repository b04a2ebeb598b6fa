#include "writes/durability.hpp"

#include <fmt/core.h>

#include "http/text.hpp"

namespace levee::writes {
namespace {

std::string_view value_in(std::string_view info, std::string_view name) {
    while (!info.empty()) {
        std::string_view line = http::take_until(info, '\n');
        if (http::take_until(line, ':') == name) return http::before(line, '\r');
    }
    return {};
}

}  // namespace

std::string find_risk(std::string_view info, std::optional<std::string_view> appendfsync) {
    if (value_in(info, "cluster_enabled") == "1") return "it is part of a cluster: set cluster-enabled no";
    if (value_in(info, "role") == "slave") return "it is a replica: name its master, or set replicaof no one";
    if (const std::string_view policy = value_in(info, "maxmemory_policy");
        policy != "noeviction" && value_in(info, "maxmemory") != "0") {
        return fmt::format("it can evict, by {}: set maxmemory-policy noeviction", policy);
    }
    if (value_in(info, "aof_enabled") != "1")
        return "it does not persist: set appendonly yes and appendfsync always";
    if (!appendfsync)
        return "its appendfsync cannot be read: if that is always, say so with writes.appendfsync: always";
    if (*appendfsync != "always")
        return fmt::format("it syncs its log only {}: set appendfsync always",
                           *appendfsync == "no" ? "now and then" : "every second");
    if (value_in(info, "aof_last_write_status") == "err") return "it cannot write its log: look at its disk";
    return {};
}

bool is_rewriting(std::string_view info) {
    return value_in(info, "aof_rewrite_in_progress") == "1" || value_in(info, "aof_rewrite_scheduled") == "1";
}

}  // namespace levee::writes
