#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "cache/cache.hpp"
#include "writes/nodes.hpp"
#include "writes/wire.hpp"

namespace levee::writes {

/// What became of a write. Only `kept` is answered with 202.
LEVEE_NAMED_ENUM(Kept, kept, no_write_node, backlog_full, unknown_outcome)

/// One loop's way to the write nodes.
class Writer {
public:
    Writer(cache::Worker& its_worker, WriteNodes& all_nodes)
        : worker(its_worker), nodes(all_nodes), connections(worker.loop, nodes.redis) {}

    /// `key` is a counter_key.
    Task<Kept> increment(const policy::Route& route, std::string key);
    Task<Kept> enqueue(const policy::Route& route, const Event& event);

    /// Those that a counter's increments are spread over, whether they are up or not.
    std::vector<WriteNode*> shards_of(const policy::CounterRules& rules, std::string_view key);

    cache::Worker& worker;
    WriteNodes& nodes;
    redis::Client connections;

    /// What `authorize` has said lately, by the request that asked it.
    struct Permit {
        int status = 0;
        Duration until{};
    };
    std::unordered_map<std::string, Permit> permits;
    std::size_t permits_size = 0;

private:
    struct Increments;
    using Batch = std::map<std::pair<std::string, std::string>, std::shared_ptr<Increments>>;

    /// A node has one batch under way at a time, so its sequence numbers arrive in order, and all that comes
    /// while it waits for the disk shares the next wait.
    struct Lane {
        Batch gathering;
        bool busy = false;
        std::string writer_key;
        std::uint64_t sequence = 0;
    };

    const Roster& roster();
    WriteNode* choose(const std::vector<WriteNode*>& candidates);
    Task<> send_batches(WriteNode& node, Lane& lane);
    Task<> send_batch(WriteNode& node, Lane& lane, const Batch& batch);

    std::shared_ptr<const Roster> roster_;
    std::uint64_t generation_ = 0;
    std::map<WriteNode*, Lane> lanes_;
    std::size_t turn_ = 0;
};

}  // namespace levee::writes
