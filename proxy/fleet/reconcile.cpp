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
constexpr std::size_t fields_a_command = 500;
constexpr std::size_t copies_at_once = 16;

/// The script compares positions without their last two bytes, which a Lua number could not hold.
constexpr int dropped_bits = 16;

class Reconciliation {
public:
    Reconciliation(Base base, const Sharing& sharing, Progress& progress)
        : base_(base),
          sharing_(sharing),
          progress_(progress),
          work_(
              fmt::format("{}:repair:{:x}", base.shared.topology.settings.key_namespace, base.dice.roll())) {
        plan();
    }

    Task<bool> run() {
        co_await on_each_node(&Reconciliation::digest);
        for (const auto& [group, number] : groups_) co_await compare(group, number);
        co_await on_each_node(&Reconciliation::mend);
        for (const auto& [node, _] : sides_) {
            if (node->up()) connection(*node).send("UNLINK", work_);
        }
        co_return going_well();
    }

private:
    /// One node's part.
    struct Side {
        std::string ranges;
        std::vector<std::string> wanted;  ///< The leaves to list.
    };

    redis::Connection& connection(Node& node) { return base_.shared.connections[node]; }
    bool going_well() const { return !failed_ && sharing_.still_wanted(); }

    Task<redis::Reply> checked(redis::Answer answer) {
        redis::Reply reply = co_await answer;
        failed_ = failed_ || !reply.ok();
        co_return reply;
    }

    void plan() {
        std::vector<ring::Position> ends = sharing_.boundaries;
        ends.push_back(~ring::Position{0});
        for (std::size_t index = 0; index < ends.size(); ++index) {
            Group group;
            for (const store::Holder& holder : sharing_.holders(ends[index])) group.push_back(holder.node);
            if (group.size() < 2) continue;
            std::ranges::sort(group);
            const auto number =
                groups_.try_emplace(group, static_cast<std::uint32_t>(groups_.size() + 1)).first->second;
            for (Node* node : group) {
                if (index > 0) add_range(sides_[node].ranges, ends[index - 1], 0);
                add_range(sides_[node].ranges, ends[index], number);
            }
        }
        for (auto& [_, side] : sides_) add_range(side.ranges, ends.back(), 0);
    }

    static void add_range(std::string& ranges, ring::Position end, std::uint32_t group) {
        end >>= dropped_bits;
        const std::string_view end_bytes(reinterpret_cast<const char*>(&end), 6);
        if (!ranges.empty() && ranges.compare(ranges.size() - 10, 6, end_bytes) == 0) return;
        ranges.append(end_bytes).append(reinterpret_cast<const char*>(&group), sizeof group);
    }

    Task<> on_each_node(Task<> (Reconciliation::*step)(Node&, Side&)) {
        std::vector<Task<>> steps;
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
        std::string cursor = "0";
        co_await checked(connection(node).run(lua::put, 1, work_, "ranges", side.ranges));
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
                sides_[group[copy]].wanted.push_back(fmt::format("w{}:{}", number, leaf.name));
        }
    }

    Task<> mend(Node& node, Side& side) {
        for (std::size_t first = 0; first < side.wanted.size() && going_well(); first += fields_a_command) {
            std::vector<redis::Argument> command{"EVALSHA", lua::put.sha, 1, work_};
            for (std::size_t index = first; index < std::min(first + fields_a_command, side.wanted.size());
                 ++index) {
                command.insert(command.end(), {side.wanted[index], ""});
            }
            co_await checked(connection(node).send(command));
        }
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
