#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "config/config.hpp"
#include "net/health.hpp"
#include "net/host.hpp"
#include "redis/command.hpp"

namespace levee::redis {

/// One Redis server, as the whole process knows it. Any connection may find it down; only its Monitor
/// readmits it.
struct Node {
    Node(std::size_t its_number, const config::RedisNode& node, const config::Redis& redis,
         std::vector<Script> wanted, const net::TlsClient& tls)
        : number(its_number),
          config(node),
          settings(redis),
          scripts(std::move(wanted)),
          host(node.address, tls),
          reachable("redis node " + node.name, "is down", "is up"),
          obedient("redis node " + node.name, "refuses commands", "takes commands again"),
          resets("redis node " + node.name + " has lost its data, or was restarted"),
          corrupt("redis node " + node.name + " holds damaged values, which count as misses") {}

    bool up() const { return probed && reachable.good(); }

    const std::size_t number;
    const config::RedisNode config;
    const config::Redis& settings;
    const std::vector<Script> scripts;  ///< Loaded on every connection.
    net::Host host;

    std::atomic<bool> probed =
        false;  ///< It is monitored, and its first probe has ended one way or the other.
    net::Health reachable;
    net::Health obedient;  ///< Not while it is full, read-only or short of a permission.
    net::Mishaps resets;
    net::Mishaps corrupt;

    /// Stands for the server's run id, which is new each time it starts. Every connection reads it first.
    std::atomic<std::uint64_t> run = 0;

    std::atomic<std::uint64_t> reads = 0;
    std::atomic<std::uint64_t> refusals = 0;  ///< Error replies.
    std::atomic<std::uint64_t> dropped = 0;   ///< Commands not sent, because the queue was full.
};

/// From the text that a run id begins.
std::uint64_t run_of(std::string_view run_id);

}  // namespace levee::redis
