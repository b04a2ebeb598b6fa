#pragma once

#include <string>
#include <vector>

#include "fleet/filter.hpp"
#include "fleet/heartbeats.hpp"
#include "fleet/reconcile.hpp"
#include "fleet/ring_keeper.hpp"

namespace levee::fleet {

/// Takes ring changes through their states. With etcd one proxy drives, under a lease that another takes when
/// it dies; any proxy may start a change or roll it back. It runs on one loop.
class Migration {
public:
    struct Refusal {
        int status = 0;
        std::string why;
    };

    /// How the change under way is going, as its driver tells.
    struct Report {
        Progress progress;
        std::string doing;
    };

    Migration(Base base, const config::Config& config, RingKeeper& keeper, Heartbeats& heartbeats,
              const PurgeLog& log, Filters& filters)
        : base_(base),
          config_(config),
          keeper_(keeper),
          heartbeats_(heartbeats),
          log_(log),
          filters_(filters) {}

    Task<> run();

    // What the operator asks for: migration_requests.cpp.

    /// A node that has the name and URL of a member, but no password, keeps that member's.
    Task<std::optional<Refusal>> begin(std::vector<config::RedisNode> nodes, bool dry_run);
    Task<std::optional<Refusal>> roll_back();

    /// Without etcd: the new nodes at once, with reads falling back to the old for a while.
    Task<> switch_to(std::vector<config::RedisNode> nodes);

    Task<Report> report();

    /// Of this proxy's reads of moved keys since switching began.
    double fallback_share() const;

private:
    /// Reads of moved keys, and those of them that fell back.
    struct Reads {
        std::uint64_t moved = 0;
        std::uint64_t fallback = 0;
    };

    Task<std::optional<Refusal>> prepare(const config::RedisNode& joiner, bool dry_run);
    Task<std::optional<Refusal>> ask_for(RingDocument next);
    Reads reads() const;
    Task<> judge_fallbacks();
    Task<> try_to_drive(bool& trying);
    bool is_mine() const;
    Task<> hold_lease(std::int64_t lease);
    Task<> drive_syncing();
    Task<> drive_switching();
    Task<bool> await_agreement();
    Task<bool> pause();
    std::string failing_node() const;
    Task<> finish_switch(std::uint64_t version);

    const Base base_;
    const config::Config& config_;
    RingKeeper& keeper_;
    Heartbeats& heartbeats_;
    const PurgeLog& log_;
    Filters& filters_;

    bool driving_ = false;
    std::uint64_t driven_version_ = 0;
    Report report_;
    Reads at_start_;
    Reads judged_;
};

}  // namespace levee::fleet
