#include "writes/writer.hpp"

#include "writes/delivery.hpp"
#include "writes/scripts.hpp"
#include "writes/way.hpp"

namespace levee::writes {
namespace {

/// Of a batch, so that one script does a bounded amount of work.
constexpr std::size_t most_keys = 1000;

constexpr Duration retry_after{20};

}  // namespace

/// Those of one key, merged.
struct Writer::Increments {
    std::size_t max_keys = 0;
    std::string origin;
    std::vector<net::Waker> waiting;
    Kept kept = Kept::unknown_outcome;
};

const Roster& Writer::roster() {
    if (const std::uint64_t generation = nodes.generation(); generation != generation_) {
        generation_ = generation;
        roster_ = nodes.roster();
        connections.close_retired();
    }
    return *roster_;
}

std::vector<WriteNode*> Writer::shards_of(const policy::CounterRules& rules, std::string_view key) {
    const Roster& all = roster();
    if (rules.shards >= all.nodes.size()) return all.nodes;
    std::vector<WriteNode*> shards;
    for (const std::size_t member : all.ring.owners(ring::position_of(key), rules.shards))
        shards.push_back(all.nodes[member]);
    return shards;
}

WriteNode* Writer::choose(const std::vector<WriteNode*>& candidates) {
    for (std::size_t step = 0; step < candidates.size(); ++step) {
        WriteNode* node = candidates[(turn_ + step) % candidates.size()];
        if (node->takes_writes()) return node;
    }
    return nullptr;
}

Task<Kept> Writer::increment(const policy::Route& route, std::string key) {
    const policy::CounterRules& rules = *route.writes.counter;
    WriteNode* node = choose(shards_of(rules, key));
    if (node == nullptr) node = choose(roster().nodes);
    if (node == nullptr) co_return Kept::no_write_node;

    Lane& lane = lanes_[node];
    std::shared_ptr<Increments>& merged =
        lane.gathering[{destination_of(rules.host, rules.flush_to), std::move(key)}];
    if (!merged) merged = std::make_shared<Increments>(rules.max_keys, origin_note(worker, route));
    const std::shared_ptr<Increments> increments = merged;
    net::Signal settled(worker.loop);
    increments->waiting.push_back(settled.waker());
    if (!std::exchange(lane.busy, true)) worker.loop.spawn(send_batches(*node, lane));
    // Every batch has a deadline.
    co_await settled.wait(net::Signal::forever);
    co_return increments->kept;
}

Task<> Writer::send_batches(WriteNode& node, Lane& lane) {
    if (lane.writer_key.empty()) lane.writer_key = nodes.writer_prefix + random_id(worker.dice);
    co_await worker.loop.yield();
    while (!lane.gathering.empty()) {
        ++turn_;
        Batch batch;
        while (!lane.gathering.empty() && batch.size() < most_keys)
            batch.insert(lane.gathering.extract(lane.gathering.begin()));
        co_await send_batch(node, lane, batch);
        for (const auto& [_, increments] : batch) {
            for (const net::Waker& waker : increments->waiting) waker.wake();
        }
    }
    lane.busy = false;
}

/// Sends it again, under the same number and only to the same node, until its outcome is known.
Task<> Writer::send_batch(WriteNode& node, Lane& lane, const Batch& batch) {
    const auto settle = [&](Kept kept) {
        for (const auto& [_, increments] : batch) increments->kept = kept;
    };
    std::vector<redis::Argument> command{"EVALSHA",       lua::count.sha,     3,
                                         lane.writer_key, nodes.counters_key, nodes.dead_letters_key,
                                         ++lane.sequence};
    for (const auto& [names, increments] : batch) {
        command.insert(command.end(), {names.first, increments->origin, increments->max_keys, names.second,
                                       increments->waiting.size()});
    }

    const Duration give_up = worker.loop.uptime() + nodes.settings.timeout;
    bool maybe_applied = false;
    while (maybe_applied ? worker.loop.uptime() <= give_up : node.takes_writes()) {
        if (node.takes_writes()) {
            const redis::Reply reply = co_await connections[node.redis].send(command);
            // An answer from a run that has not been checked yet promises nothing.
            if (reply.ok() && node.is_checked()) {
                settle(Kept::kept);
                for (std::size_t index = 0; index < reply.size(); ++index) {
                    std::next(batch.begin(), reply[index].number())->second->kept = Kept::backlog_full;
                }
                node.redis.obedient.recover();
                co_return;
            }
            if (reply.is_error() && !maybe_applied && !reply.is("NOSCRIPT")) break;
            maybe_applied = true;
        }
        co_await worker.loop.sleep(retry_after);
    }
    settle(maybe_applied ? Kept::unknown_outcome : Kept::no_write_node);
}

Task<Kept> Writer::enqueue(const policy::Route& route, const Event& event) {
    const policy::QueueRules& rules = *route.writes.queue;
    const std::string destination = destination_of(rules.host, rules.batch_to);
    const std::string origin = origin_note(worker, route);
    const std::vector<WriteNode*> candidates = roster().nodes;
    const std::size_t first = ++turn_;
    Kept refusal = Kept::no_write_node;
    for (std::size_t step = 0; step < candidates.size(); ++step) {
        WriteNode& node = *candidates[(first + step) % candidates.size()];
        if (!node.takes_writes()) continue;
        redis::Answer answer =
            connections[node.redis].run(lua::enqueue, 1, nodes.queues_key, route.name, rules.max_backlog,
                                        destination, origin, event.id, event.head, event.body);
        const redis::Reply reply = co_await answer;
        if (reply.number() == 1 && node.is_checked()) {
            node.redis.obedient.recover();
            co_return Kept::kept;
        }
        // Delivery is at least once, so another node may take what this one perhaps has.
        if (!reply.answered() || reply.number() == 1) refusal = Kept::unknown_outcome;
        if (reply.ok() && refusal != Kept::unknown_outcome) refusal = Kept::backlog_full;
    }
    co_return refusal;
}

}  // namespace levee::writes
