#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "net/counter.hpp"
#include "redis/client.hpp"
#include "ring/ring.hpp"

namespace levee::writes {

/// What waits on a node for one counter or queue.
struct Backlog {
    std::string name;
    std::string destination;
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
    std::chrono::seconds oldest{};
    std::string origin_note;
};

struct Survey {
    std::vector<Backlog> counters;
    std::vector<Backlog> queues;
    std::uint64_t dead_letters = 0;

    bool is_empty() const;
};

/// A Redis node that is to keep writes.
struct WriteNode {
    explicit WriteNode(redis::Node& node)
        : redis(node),
          durable("write node " + node.config.name, "takes no writes", "takes writes"),
          routed("write node " + node.config.name, "holds writes back", "holds no writes back") {}

    /// Whether this very run of the server has been found to lose nothing.
    bool is_checked() const { return checked_run != 0 && checked_run == redis.run; }
    bool takes_writes() const { return redis.up() && is_checked(); }

    redis::Node& redis;
    net::Health durable;
    net::Health routed;  ///< Not while it has writes that this file has no origin for.
    std::atomic<std::uint64_t> checked_run = 0;

    // Only for the loop that delivers.
    Survey survey;
    bool draining = false;  ///< It is no longer configured.
    bool retired = false;   ///< And it has been emptied since.
};

/// The configured write nodes. It is immutable.
struct Roster {
    std::vector<WriteNode*> nodes;
    ring::Ring ring;
};

/// The write nodes of the process, and the names of their keys. Any thread may use it.
class WriteNodes {
public:
    explicit WriteNodes(const config::Config& config);

    /// From now on writes go to these.
    void configure(const std::vector<config::RedisNode>& members);
    std::shared_ptr<const Roster> roster() const;
    std::uint64_t generation() const { return generation_; }

    /// With those that have been removed.
    std::vector<WriteNode*> all() const;

    /// Drains a node that is no longer configured. Returns false if it is already known.
    bool adopt(const config::RedisNode& removed);

    /// Of all their last surveys. Only for the loop that delivers, as is the rest of this group.
    Survey total() const;
    void note_delivery(bool accepted, std::string_view otherwise, net::Counter& of_its_kind);
    net::Counter flushes;
    net::Counter deliveries;
    net::Counter failed_deliveries;
    net::Health delivering{"the origin", "does not take buffered writes", "takes buffered writes again"};

    const config::Writes& settings;
    const config::Redis redis_settings;
    redis::Nodes redis;

    // The names carry the format's version.
    const std::string counters_key;
    const std::string queues_key;
    const std::string dead_letters_key;
    const std::string nodes_key;
    const std::string writer_prefix;

private:
    mutable std::mutex mutex_;
    mutable std::map<std::size_t, WriteNode> nodes_;
    std::shared_ptr<const Roster> roster_;
    std::atomic<std::uint64_t> generation_ = 0;
    int failures_in_a_row_ = 0;
};

}  // namespace levee::writes
