#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "redis/monitor.hpp"
#include "writes/queues.hpp"

namespace levee::writes {

struct DeadLetter {
    std::string id;  ///< `node/entry`.
    std::string kind;
    std::string name;
    std::string why;
    std::string what;
    std::int64_t writes = 0;
    std::chrono::seconds age{};
};

/// Checks the write nodes and takes what they hold to the origin. Every proxy has one, and they share the
/// work through the nodes. It runs on one loop.
class Courier {
public:
    Courier(cache::Worker& worker, WriteNodes& nodes);

    /// After the nodes have been configured.
    void follow_nodes();

    /// Whether every node has been checked or has failed.
    bool settled() const;

    /// Brings every node's survey up to date.
    Task<> survey_all();

    /// The oldest on each node.
    Task<std::vector<DeadLetter>> dead_letters();

    /// Retries or drops one letter, or all. Returns how many there were.
    Task<std::int64_t> settle(std::string_view verb, std::optional<std::string> id);

    WriteNodes& nodes() const { return writer_.nodes; }

private:
    struct Watch {
        bool tried = false;
        std::uint64_t unreadable_run = 0;  ///< In which CONFIG was refused.
        std::set<std::string> flushing;
        std::map<std::string, Consumer> consumers;
    };

    template <class... Words>
    redis::Answer ask(WriteNode& node, const Words&... words);
    Task<> look_after(WriteNode& node, Watch& watch);
    Task<> check(WriteNode& node, Watch& watch);
    Task<bool> survey(WriteNode& node);
    Task<> keep_flushing(WriteNode& node, Watch& watch, Backlog counter);
    void watch_nodes();

    Writer writer_;
    redis::Monitors monitors_;
    std::map<WriteNode*, Watch> watches_;
};

}  // namespace levee::writes
