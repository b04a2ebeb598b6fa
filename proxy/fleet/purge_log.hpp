#pragma once

#include <optional>
#include <string>

#include "config/config.hpp"
#include "fleet/protocol.hpp"
#include "redis/connection.hpp"

namespace levee::fleet {

/// Speaks the protocol to a node. Each call gives nothing if the node does not answer.
class PurgeLog {
public:
    PurgeLog(const config::Config& config, std::string proxy_name);

    /// A node publishes here when it has a new record.
    const std::string& channel() const { return channel_; }

    Task<std::optional<BeatAnswer>> beat(redis::Connection& node, Beat beat) const;
    Task<std::optional<Stamp>> clock(redis::Connection& node, Stamp seen) const;
    Task<std::optional<AppendAnswer>> append(redis::Connection& node, const Record& record, Spot spot) const;

    /// Takes this proxy off the roster, so that no purge waits for it to lapse.
    redis::Answer leave(redis::Connection& node) const;

private:
    template <class... Words>
    redis::Answer ask(redis::Connection& node, std::string_view operation, Stamp seen,
                      const Words&... words) const;

    const config::Purge& settings_;
    const std::string proxy_name_;
    const std::string key_;
    const std::string channel_;
};

}  // namespace levee::fleet
