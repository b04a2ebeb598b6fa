#pragma once

#include <optional>
#include <string>

#include "fleet/base.hpp"
#include "fleet/protocol.hpp"

namespace levee::fleet {

/// What a heartbeat learns of the fleet's versions of the ring.
struct RingVersions {
    std::uint64_t highest = 0;  ///< That any proxy has ever gone by.
    std::uint64_t lowest = 0;   ///< Among the proxies that have not lapsed.
    bool mature = false;
};

/// Speaks the protocol to a node's log. Each call gives nothing if the node does not answer.
class PurgeLog {
public:
    PurgeLog(const config::Config& config, std::string proxy_name);

    /// A node publishes here when it has a new record.
    const std::string& channel() const { return key_; }

    Task<std::optional<BeatAnswer>> beat(Base base, store::LogSite site, Beat beat,
                                         RingVersions& versions) const;
    Task<std::optional<Stamp>> clock(Base base, store::LogSite site, Stamp seen) const;
    Task<std::optional<AppendAnswer>> append(Base base, store::LogSite site, const Record& record,
                                             Spot spot) const;

    /// Takes this proxy off the roster, so that no purge waits for it to lapse.
    Task<> leave(Base base, store::LogSite site) const;

    // For ring changes.

    /// A beat that puts nobody on the roster.
    Task<std::optional<BeatAnswer>> read(Base base, store::LogSite site, Spot cursor) const;

    /// Says that the log has every record above `since`, unless it has lost any since it had that epoch and
    /// `earlier_since`.
    Task<bool> rebase(Base base, store::LogSite site, std::uint64_t epoch, Stamp earlier_since, Stamp since,
                      Stamp clock) const;

    Task<std::optional<std::size_t>> count_roster(Base base, redis::Node& node) const;

private:
    template <class... Words>
    redis::Answer ask(Base base, const store::Holder& site, std::string_view operation, Stamp seen,
                      const Words&... words) const;

    const config::Purge& settings_;
    const std::string proxy_name_;
    const std::string key_;
};

}  // namespace levee::fleet
