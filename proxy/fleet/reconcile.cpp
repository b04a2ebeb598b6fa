#include "fleet/reconcile.hpp"

#include <map>
#include <set>

#include <fmt/core.h>

#include "fleet/scripts.hpp"
#include "sketch/merkle.hpp"
#include "store/upkeep.hpp"

namespace levee::fleet {
namespace {

using redis::Node;
using Group = std::vector<Node*>;

/// These bound the time for which one command holds a node, and the bytes on their way.
constexpr std::size_t keys_a_slice = 50;
constexpr std::size_t fields_a_command = 128;
constexpr std::size_t copies_at_once = 16;

/// A heavy ring has millions of ranges, and heartbeats must go on while they are planned.
constexpr std::size_t ranges_a_turn = 256;

constexpr int bits_below_leaf = 64 - 4 * sketch::MerkleWalk::depth;
constexpr std::size_t leaf_count = std::size_t{1} << (64 - bits_below_leaf);

/// The script compares positions without their last two bytes, which a Lua number could not hold.
constexpr int dropped_bits = 16;

/// Its lowest bytes, the least significant first.
void append_number(std::string& out, std::uint64_t number, int bytes) {
    for (; bytes > 0; --bytes, number >>= 8) out += static_cast<char>(number);
}

class Reconciliation {
public:
    Reconciliation(Base base, const Sharing& sharing, Progress& progress)
        : base_(base),
          sharing_(sharing),
          progress_(progress),
          work_(
              fmt::format("{}:repair:{:x}", base.shared.topology.settings.key_namespace, base.dice.roll())) {}

    Task<bool> run() {
        co_await plan();
        co_await on_each_node(&Reconciliation::digest);
        for (const auto& [group, number] : groups_) co_await compare(group, number);
        co_await on_each_node(&Reconciliation::mend);
        for (const auto& [node, _] : sides_) {
            if (node->up()) connection(*node).send("UNLINK", work_);
        }
        co_return going_well();
    }

private:
    using Fields = std::map<std::string, std::string>;

    /// One node's part.
    struct Side {
        std::vector<std::string> ranges = std::vector<std::string>(leaf_count);  ///< By leaf.
        Fields wanted;                                                           ///< The leaves to list.
    };

    redis::Connection& connection(Node& node) { return base_.shared.connections[node]; }
    bool going_well() const { return !failed_ && sharing_.still_wanted(); }

    Task<redis::Reply> checked(redis::Answer answer) {
        redis::Reply reply = co_await answer;
        failed_ = failed_ || !reply.ok();
        co_return reply;
    }

    Task<> plan() {
        std::vector<ring::Position> ends = sharing_.boundaries;
        ends.push_back(~ring::Position{0});
        for (std::size_t index = 0; index < ends.size(); ++index) {
            plan_range(index == 0 ? 0 : ends[index - 1] + 1, ends[index]);
            if (index % ranges_a_turn == 0) co_await base_.loop.yield();
        }
    }

    void plan_range(ring::Position first, ring::Position last) {
        const store::Holders holders = sharing_.holders(last);
        if (holders.size() < 2) return;
        Group group;
        for (const store::Holder& holder : holders) group.push_back(holder.node);
        std::sort(group.begin(), group.end());
        const std::uint32_t number = groups_.try_emplace(group, groups_.size() + 1).first->second;

        std::string range;
        append_number(range, first >> dropped_bits, 6);
        append_number(range, last >> dropped_bits, 6);
        append_number(range, number, 4);
        for (Node* node : group) {
            for (std::size_t leaf = first >> bits_below_leaf; leaf <= last >> bits_below_leaf; ++leaf)
                sides_[node].ranges[leaf] += range;
        }
    }

    Task<> put(Node& node, const Fields& fields) {
        for (auto field = fields.begin(); field != fields.end() && going_well();) {
            std::vector<redis::Argument> command{"EVALSHA", lua::put.sha, 1, work_};
            for (std::size_t count = 0; count < fields_a_command && field != fields.end(); ++count, ++field)
                command.insert(command.end(), {field->first, field->second});
            co_await checked(connection(node).send(command));
        }
    }

    Task<> on_each_node(Task<> (Reconciliation::*step)(Node&, Side&)) {
        std::vector<Task<>> steps;
        steps.reserve(sides_.size());
        for (auto& [node, side] : sides_) steps.push_back((this->*step)(*node, side));
        co_await net::all_of(steps);
    }

    /// The next slice, and a pause that keeps the pace.
    Task<redis::Reply> next_slice(Node& node, std::string_view operation, std::string& cursor) {
        co_await base_.loop.sleep(std::chrono::microseconds(
            static_cast<std::int64_t>(1e6 * keys_a_slice / sharing_.keys_a_second)));
        redis::Answer answer =
            connection(node).run(lua::merkle, 1, work_, operation, cursor,
                                 base_.shared.topology.entries_pattern(), keys_a_slice, node.run.load());
        redis::Reply slice = co_await checked(std::move(answer));
        cursor = slice[0].text();
        co_return slice;
    }

    Task<> digest(Node& node, Side& side) {
        // This one goes first, so that an eviction at any later moment shows.
        Fields fields{{"begun", ""}};
        for (std::size_t leaf = 0; leaf < side.ranges.size(); ++leaf) {
            if (!side.ranges[leaf].empty())
                fields[fmt::format("r{:03x}", leaf)] = std::move(side.ranges[leaf]);
        }
        co_await put(node, fields);
        std::string cursor = "0";
        while (going_well()) {
            const redis::Reply slice = co_await next_slice(node, "digest", cursor);
            progress_.keys_compared += static_cast<std::uint64_t>(slice[1].number());
            if (cursor == "0") break;
        }
    }

    Task<std::vector<std::int64_t>> read_digests(Node& node, std::uint32_t group,
                                                 const std::vector<std::string>& branches) {
        std::vector<std::int64_t> digests;
        for (std::size_t first = 0; first < branches.size(); first += fields_a_command) {
            std::vector<std::string> fields;
            for (std::size_t index = first; index < std::min(first + fields_a_command, branches.size());
                 ++index) {
                fields.push_back(fmt::format("{}:{}", group, branches[index]));
            }
            std::vector<redis::Argument> command{"HMGET", work_};
            command.insert(command.end(), fields.begin(), fields.end());
            const redis::Reply reply = co_await checked(connection(node).send(command));
            for (std::size_t index = 0; index < fields.size(); ++index)
                digests.push_back(reply[index].number());
        }
        co_return digests;
    }

    Task<> compare(const Group& group, std::uint32_t number) {
        sketch::MerkleWalk walk;
        while (!walk.wanted().empty() && going_well()) {
            std::vector<std::vector<std::int64_t>> copies;
            for (Node* node : group) {
                std::vector<std::int64_t> digests = co_await read_digests(*node, number, walk.wanted());
                copies.push_back(std::move(digests));
            }
            walk.compare(copies);
        }
        for (const sketch::MerkleWalk::Leaf& leaf : walk.differing()) {
            for (const std::size_t copy : leaf.holders)
                sides_[group[copy]].wanted[fmt::format("w{}:{}", number, leaf.name)] = "";
        }
    }

    Task<> mend(Node& node, Side& side) {
        co_await put(node, side.wanted);
        std::string cursor = "0";
        while (!side.wanted.empty() && going_well()) {
            const redis::Reply slice = co_await next_slice(node, "list", cursor);
            std::vector<Task<>> copies;
            for (std::size_t index = 0; index < slice[2].size(); ++index) {
                copies.push_back(level(store::Topology::position_in(slice[2][index].text()).value_or(0)));
                if (copies.size() < copies_at_once && index + 1 < slice[2].size()) continue;
                co_await net::all_of(copies);
                copies.clear();
            }
            if (cursor == "0") break;
        }
    }

    Task<> level(ring::Position position) {
        // Another node may be listing the same key just now.
        if (!levelling_.insert(position).second) co_return;
        store::Holders holders = sharing_.holders(position);
        const store::Levelled levelled = co_await store::level(base_.shared, position, std::move(holders));
        levelling_.erase(position);
        if (levelled.copied) ++progress_.keys_copied;
        failed_ = failed_ || levelled.failed;
    }

    const Base base_;
    const Sharing& sharing_;
    Progress& progress_;
    const std::string work_;  ///< The hash on each node that holds its ranges, its trees and what is wanted.
    std::map<Group, std::uint32_t> groups_;
    std::map<Node*, Side> sides_;
    std::set<ring::Position> levelling_;
    bool failed_ = false;
};

}  // namespace

Task<bool> reconcile(Base base, const Sharing& sharing, Progress& progress) {
    Reconciliation reconciliation(base, sharing, progress);
    co_return co_await reconciliation.run();
}

}  // namespace levee::fleet
