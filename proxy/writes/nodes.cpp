#include "writes/nodes.hpp"

#include <algorithm>

#include "writes/scripts.hpp"

namespace levee::writes {
namespace {

/// A node that waits for its disk needs more time than a cache.
config::Redis settings_for_writes(const config::Config& config) {
    return {.tls = config.redis.tls,
            .key_namespace = config.redis.key_namespace,
            .timeout = config.writes.timeout / 2,
            .probe_every = std::min(config.redis.probe_every, Duration(250)),
            .max_queue_size = config.redis.max_queue_size};
}

void merge(std::vector<Backlog>& sums, const std::vector<Backlog>& more) {
    for (const Backlog& backlog : more) {
        auto sum = std::ranges::find(sums, backlog.name, &Backlog::name);
        if (sum == sums.end()) sum = sums.insert(sum, {backlog.name});
        sum->entries += backlog.entries;
        sum->bytes += backlog.bytes;
        sum->oldest = std::max(sum->oldest, backlog.oldest);
    }
}

}  // namespace

bool Survey::is_empty() const {
    return counters.empty() && dead_letters == 0 && std::ranges::none_of(queues, &Backlog::entries);
}

WriteNodes::WriteNodes(const config::Config& config)
    : settings(config.writes),
      redis_settings(settings_for_writes(config)),
      redis(redis_settings, {std::begin(lua::all), std::end(lua::all)}),
      counters_key(config.redis.key_namespace + ":writes:1:counters"),
      queues_key(config.redis.key_namespace + ":writes:1:queues"),
      dead_letters_key(config.redis.key_namespace + ":writes:1:dead"),
      nodes_key(config.redis.key_namespace + ":writes:1:nodes"),
      writer_prefix(config.redis.key_namespace + ":writes:1:writer:") {
    configure(config.writes.nodes);
}

void WriteNodes::configure(const std::vector<config::RedisNode>& members) {
    std::vector<WriteNode*> nodes;
    std::vector<ring::Member> on_ring;
    const std::scoped_lock lock(mutex_);
    for (auto& [_, node] : nodes_) node.draining = true;
    for (const config::RedisNode& member : members) {
        redis::Node& server = redis.get(member);
        WriteNode& node = nodes_.try_emplace(server.number, server).first->second;
        node.draining = node.retired = false;
        nodes.push_back(&node);
        on_ring.push_back({member.name, member.weight});
    }
    roster_ = std::make_shared<const Roster>(Roster{std::move(nodes), ring::Ring(on_ring)});
    ++generation_;
}

bool WriteNodes::adopt(const config::RedisNode& removed) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [_, node] : nodes_) {
        const config::RedisNode& known = node.redis.config;
        const bool same_server = known.address == removed.address && known.database == removed.database;
        if (!node.retired && (known.name == removed.name || same_server)) return false;
    }
    redis::Node& server = redis.get(removed);
    WriteNode& node = nodes_.try_emplace(server.number, server).first->second;
    node.draining = true;
    node.retired = false;
    return true;
}

std::shared_ptr<const Roster> WriteNodes::roster() const {
    const std::scoped_lock lock(mutex_);
    return roster_;
}

std::vector<WriteNode*> WriteNodes::all() const {
    const std::scoped_lock lock(mutex_);
    std::vector<WriteNode*> nodes;
    for (auto& [_, node] : nodes_) {
        if (!node.retired) nodes.push_back(&node);
    }
    return nodes;
}

Survey WriteNodes::total() const {
    Survey total;
    for (const WriteNode* node : all()) {
        merge(total.counters, node->survey.counters);
        merge(total.queues, node->survey.queues);
        total.dead_letters += node->survey.dead_letters;
    }
    return total;
}

void WriteNodes::note_delivery(bool accepted, std::string_view otherwise, net::Counter& of_its_kind) {
    (accepted ? of_its_kind : failed_deliveries).add();
    failures_in_a_row_ = accepted ? 0 : failures_in_a_row_ + 1;
    if (accepted) delivering.recover();
    // One failure is routine, and is retried.
    if (failures_in_a_row_ >= 5) delivering.fail(otherwise);
}

}  // namespace levee::writes
