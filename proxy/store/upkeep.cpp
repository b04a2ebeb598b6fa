#include "store/upkeep.hpp"

#include <map>

#include "net/clock.hpp"
#include "store/label.hpp"
#include "store/scripts.hpp"

namespace levee::store {
namespace {

/// A copy trims no variants, since its source has trimmed them already.
constexpr std::size_t any_number_of_variants = 1024;

constexpr std::size_t keys_a_slice = 100;
constexpr Duration pause_between_slices{2};

/// What the holders of a key have.
struct Survey {
    std::map<std::string, std::vector<std::uint64_t>> variants;  ///< When each holder's copy was fetched.
    Duration longest_life{};
    bool failed = false;
};

Task<Survey> survey(SharedTier& shared, ring::Position position, const Holders& holders, Duration touch) {
    std::vector<redis::Answer> answers;
    for (const Holder& holder : holders) {
        answers.push_back(shared.connections[*holder.node].run(
            lua::survey, 1, shared.topology.entries_key(position, holder), touch.count()));
    }
    Survey found;
    for (std::size_t rank = 0; rank < holders.size(); ++rank) {
        const redis::Reply reply = co_await answers[rank];
        found.failed = found.failed || !reply.answered();
        found.longest_life = std::max(found.longest_life, Duration(reply[0].number()));
        for (std::size_t index = 1; index < reply.size(); ++index) {
            const Label label(reply[index][1].text());
            if (label.run != holders[rank].run()) continue;
            std::vector<std::uint64_t>& fetched = found.variants[std::string(reply[index][0].text())];
            fetched.resize(holders.size());
            fetched[rank] = label.requested;
        }
    }
    co_return found;
}

}  // namespace

Task<Levelled> level(SharedTier& shared, ring::Position position, Holders holders, Duration touch) {
    const Survey found = co_await survey(shared, position, holders, touch);
    Levelled result{.failed = found.failed};
    for (const auto& [variant, fetched] : found.variants) {
        const auto latest = std::ranges::max_element(fetched);
        const Holder& source = holders[static_cast<std::size_t>(latest - fetched.begin())];
        if (std::ranges::min(fetched) == *latest || !source.is_up()) continue;
        const EntryRef entry = co_await shared.read_at(source, position, variant);
        if (!entry) continue;
        // A part outlives its own terms when its entry is revalidated.
        const Time until =
            entry->is_part() ? net::wall_clock() + found.longest_life : entry->terms().useful_until();
        const Keeping keeping{.until = until, .max_variants = any_number_of_variants};
        for (std::size_t rank = 0; rank < holders.size(); ++rank) {
            if (fetched[rank] == *latest || !holders[rank].is_up()) continue;
            const redis::Reply reply = co_await shared.store_at(holders[rank], *entry, keeping);
            result.copied = result.copied || reply.number() > 0;
            result.failed = result.failed || !reply.ok();
        }
    }
    co_return result;
}

Task<> sweep(SharedTier& shared, redis::Node& node, std::string key_name, const Unwanted& unwanted) {
    redis::Connection& connection = shared.connections[node];
    const redis::Reply reply = co_await connection.run(lua::survey, 1, key_name, 0);
    for (std::size_t index = 1; index < reply.size(); ++index) {
        const std::string_view label = reply[index][1].text();
        const EntryRef outline = Label(label).outline();
        if (outline && unwanted(*outline))
            connection.run(lua::evict, 1, key_name, reply[index][0].text(), label);
    }
}

Task<bool> scan(net::Loop& loop, SharedTier& shared, redis::Node& node,
                std::function<Task<>(std::string key_name)> visit) {
    std::string cursor = "0";
    do {
        redis::Answer answer = shared.connections[node].send(
            "SCAN", cursor, "MATCH", shared.topology.entries_pattern(), "COUNT", keys_a_slice);
        const redis::Reply slice = co_await answer;
        if (!slice.ok()) co_return false;
        cursor = slice[0].text();
        std::vector<Task<>> visits;
        for (std::size_t index = 0; index < slice[1].size(); ++index)
            visits.push_back(visit(std::string(slice[1][index].text())));
        co_await net::all_of(visits);
        co_await loop.sleep(pause_between_slices);
    } while (cursor != "0");
    co_return true;
}

}  // namespace levee::store
