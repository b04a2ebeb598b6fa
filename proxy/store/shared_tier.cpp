#include "store/shared_tier.hpp"

#include <map>

#include <fmt/format.h>

#include "net/clock.hpp"
#include "store/label.hpp"
#include "store/scripts.hpp"

namespace levee::store {
namespace {

using namespace std::chrono_literals;

/// How long a dropped key refuses what was fetched before: enough for every proxy to hear of it.
constexpr Duration tombstone_life = 3s;

/// The variants of one key that a copy never trims, since its source has trimmed them already.
constexpr std::size_t any_number_of_variants = 1024;

std::string variant_id(std::string_view key, std::string_view variant) {
    std::string id = key.starts_with("https:") ? "s" : "";
    if (!variant.empty()) id += fmt::format("{:x}", checksum_of(variant));
    return id;
}

std::int64_t milliseconds_left(Time until) {
    return std::max<std::int64_t>(std::chrono::ceil<Duration>(until - net::wall_clock()).count(), 1);
}

bool answers(const Want& want, const EntryRef& entry) {
    return entry && entry->key() == want.key && entry->variant() == want.variant &&
           entry->facts().requested > want.after;
}

}  // namespace

SharedTier::SharedTier(net::Loop& loop, Placement& placement, Duration hot_copy_life)
    : loop_(loop), placement_(placement), hot_copy_life_(hot_copy_life) {
    for (redis::Node& node : placement.nodes()) connections_.emplace_back(loop, node);
    if (enabled()) loop.spawn(renew_leases());
}

/// Anything but an entry under an entry's name is deleted, so that it cannot stand in the way of a fill. So
/// is an entry from before the server's start: a snapshot may have brought it back after it was invalidated.
EntryRef SharedTier::decode(redis::Connection& connection, const redis::Reply& reply, std::size_t value_at,
                            ring::Position position) {
    if (!reply[value_at].is_text() && !reply.is("WRONGTYPE")) return nullptr;
    EntryRef entry = Entry::decode(reply[value_at].text());
    if (entry && Label(reply[value_at + 1].text()).run == connection.node().run) return entry;
    if (!entry) ++connection.node().corrupt;
    connection.send("UNLINK", placement_.entries_key(position));
    if (reply.is_error()) connection.send("UNLINK", placement_.leases_key(position));
    return nullptr;
}

Task<EntryRef> SharedTier::read_at(redis::Connection& connection, ring::Position position,
                                   const std::string& variant) {
    redis::Answer answer =
        connection.send("HMGET", placement_.entries_key(position), 'v' + variant, 't' + variant);
    const redis::Reply reply = co_await answer;
    co_return decode(connection, reply, 0, position);
}

Task<EntryRef> SharedTier::read(Want want, Keeping keeping) {
    const ring::Position position = place_of(want.key);
    const std::string variant = variant_id(want.key, want.variant);
    const ring::Owners nodes = placement_.nodes_for(position, keeping.hot);
    const std::size_t first = keeping.hot ? turn_++ : 0;
    ring::Owners lacking;
    for (std::size_t step = 0; step < nodes.size(); ++step) {
        const std::size_t rank = (first + step) % nodes.size();
        redis::Connection& connection = connections_[nodes[rank]];
        if (!connection.node().up()) continue;
        ++connection.node().reads;
        EntryRef entry = co_await read_at(connection, position, variant);
        if (answers(want, entry)) {
            if (keeping.until == Time()) keeping.until = entry->terms().useful_until();
            for (const std::size_t other : lacking) store_at(nodes, other, *entry, keeping);
            co_return entry;
        }
        if (connection.node().up()) lacking.push_back(rank);
    }
    co_return nullptr;
}

Task<std::string> SharedTier::read_vary(std::string_view key) {
    const ring::Position position = place_of(key);
    const ring::Owners nodes = placement_.nodes_for(position, false);
    if (nodes.empty()) co_return "";
    redis::Answer answer = connections_[nodes.front()].send("HGET", placement_.entries_key(position), "vary");
    const redis::Reply reply = co_await answer;
    co_return std::string(reply.is_text() ? reply.text() : "");
}

Task<Claim> SharedTier::claim(Want want, std::string_view name) {
    const ring::Position position = place_of(want.key);
    const std::string variant = variant_id(want.key, want.variant);
    std::string leases = placement_.leases_key(position);
    Claim claim;
    const ring::Owners nodes = placement_.nodes_for(position, false);
    if (nodes.empty()) co_return claim;

    redis::Connection& owner = connections_[nodes.front()];
    ++owner.node().reads;
    redis::Answer answer = owner.run(lua::claim, 2, placement_.entries_key(position), leases, variant,
                                     want.vary, microseconds(want.after), microseconds(net::wall_clock()),
                                     name, placement_.settings().lease.count());
    const redis::Reply reply = co_await answer;
    const std::string_view state = reply[0].text();
    if (state == "varies") {
        claim.state = Claim::State::varies;
        claim.vary = reply[1].text();
        co_return claim;
    }
    EntryRef entry = decode(owner, reply, 1, position);
    if (answers(want, entry)) claim.entry = std::move(entry);
    if (state == "leased") {
        claim.state = Claim::State::leased;
        claim.lease = std::make_unique<Lease>(owner, std::move(leases), variant, std::string(name));
        leases_.push_back(*claim.lease);
    } else if (state == "held") {
        claim.state = Claim::State::held;
        claim.left = std::min(Duration(reply[3].number()), placement_.settings().lease);
    } else if (state == "found" || reply.is("WRONGTYPE") || reply.is("NOSCRIPT") || !owner.node().up()) {
        claim.state = Claim::State::look_again;
    }
    co_return claim;
}

redis::Answer SharedTier::store_at(const ring::Owners& nodes, std::size_t rank, const Entry& entry,
                                   const Keeping& keeping, const Lease* lease) {
    redis::Connection& connection = connections_[nodes[rank]];
    const ring::Position position = place_of(entry.key());
    const std::string variant = variant_id(entry.key(), entry.variant());
    const Time now = net::wall_clock();
    const Time until =
        rank < placement_.copies() ? keeping.until : std::min(keeping.until, now + hot_copy_life_);
    return connection.run(lua::store, 3, placement_.entries_key(position), placement_.leases_key(position),
                          placement_.tombstone_key(position), variant, entry.vary(),
                          Label::of(entry, connection.node().run), microseconds(now),
                          milliseconds_left(until), keeping.max_variants,
                          lease != nullptr ? lease->holder_at(connection, variant) : "", entry.bytes());
}

Task<Stored> SharedTier::store(EntryRef entry, Keeping keeping, const Lease* lease) {
    const ring::Position position = place_of(entry->key());
    ring::Owners nodes = placement_.nodes_for(position, keeping.hot);
    redis::Reply reply;
    // If the owner turns out to be down, the next node has just become the owner.
    while (!nodes.empty()) {
        redis::Node& owner = connections_[nodes.front()].node();
        reply = co_await store_at(nodes, 0, *entry, keeping, lease);
        if (reply.ok()) owner.obedient.recover();
        if (reply.answered() || owner.up()) break;
        nodes = placement_.nodes_for(position, keeping.hot);
    }
    if (reply.ok() && reply.number() == 0) co_return Stored::outdated;
    for (std::size_t rank = 1; rank < nodes.size(); ++rank) store_at(nodes, rank, *entry, keeping);
    co_return reply.ok() ? Stored::yes : Stored::no;
}

void SharedTier::extend(std::string_view key, Time until) {
    const ring::Position position = place_of(key);
    for (const std::size_t node : placement_.nodes_for(position, false)) {
        connections_[node].send("PEXPIRE", placement_.entries_key(position), milliseconds_left(until), "GT");
    }
}

void SharedTier::discard(std::string_view key) {
    const ring::Position position = place_of(key);
    for (const std::size_t node : placement_.nodes_for(position, true)) {
        connections_[node].send("UNLINK", placement_.entries_key(position));
    }
}

Task<bool> SharedTier::drop(ring::Position position, bool hot) {
    // The key may be hot at another proxy.
    const ring::Owners asked = placement_.nodes_for(position, true);
    std::vector<redis::Answer> answers;
    for (const std::size_t node : asked) {
        answers.push_back(connections_[node].run(
            lua::drop, 3, placement_.entries_key(position), placement_.leases_key(position),
            placement_.tombstone_key(position), microseconds(net::wall_clock()), tombstone_life.count()));
    }
    ring::Owners reached;
    std::size_t copies = 0;
    for (std::size_t rank = 0; rank < asked.size(); ++rank) {
        redis::Answer& answer = answers[rank];
        const redis::Reply reply = co_await answer;
        if (reply.ok()) reached.push_back(asked[rank]);
        if (reply.number() > 0) ++copies;
    }
    hot = hot || copies > placement_.copies();
    const ring::Owners holders =
        placement_.ring().owners(position, hot ? placement_.hot_copies() : placement_.copies());
    co_return std::ranges::all_of(holders,
                                  [&](std::size_t node) { return std::ranges::count(reached, node) > 0; });
}

Task<> SharedTier::sweep_key(redis::Connection& connection, std::string key, const Unwanted& unwanted) {
    redis::Answer answer = connection.run(lua::survey, 1, key, 0);
    const redis::Reply survey = co_await answer;
    for (std::size_t index = 0; index < survey.size(); ++index) {
        const std::string_view label = survey[index][1].text();
        const EntryRef outline = Label(label).outline();
        if (outline && unwanted(*outline)) connection.run(lua::evict, 1, key, survey[index][0].text(), label);
    }
}

Task<> SharedTier::sweep(ring::Position position, const Unwanted& unwanted) {
    const ring::Owners nodes = placement_.nodes_for(position, true);
    for (const std::size_t node : nodes)
        co_await sweep_key(connections_[node], placement_.entries_key(position), unwanted);
}

Task<bool> SharedTier::sweep(std::size_t node, std::string& cursor, std::size_t count,
                             const Unwanted& unwanted) {
    redis::Connection& connection = connections_[node];
    if (!connection.node().up()) co_return false;
    redis::Answer answer =
        connection.send("SCAN", cursor, "MATCH", placement_.entries_pattern(), "COUNT", count);
    const redis::Reply slice = co_await answer;
    cursor = slice[0].text();
    std::vector<Task<>> keys;
    for (std::size_t index = 0; index < slice[1].size(); ++index) {
        keys.push_back(sweep_key(connection, std::string(slice[1][index].text()), unwanted));
        keys.back().start();
    }
    for (Task<>& key : keys) co_await key;
    co_return slice.ok();
}

Task<> SharedTier::level_copies(ring::Position position) {
    const std::string key = placement_.entries_key(position);
    const ring::Owners nodes = placement_.nodes_for(position, true);
    std::vector<redis::Answer> surveys;
    for (const std::size_t node : nodes) {
        surveys.push_back(connections_[node].run(lua::survey, 1, key, hot_copy_life_.count()));
    }

    // For each variant, when each node's copy was fetched.
    std::map<std::string, std::vector<std::uint64_t>> variants;
    for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
        redis::Answer& answer = surveys[rank];
        const redis::Reply survey = co_await answer;
        for (std::size_t index = 0; index < survey.size(); ++index) {
            std::vector<std::uint64_t>& fetched = variants[std::string(survey[index][0].text())];
            fetched.resize(nodes.size());
            fetched[rank] = Label(survey[index][1].text()).requested;
        }
    }

    for (const auto& [variant, fetched] : variants) {
        const auto latest = std::ranges::max_element(fetched);
        redis::Connection& source = connections_[nodes[static_cast<std::size_t>(latest - fetched.begin())]];
        if (std::ranges::min(fetched) == *latest || !source.node().up()) continue;
        const EntryRef entry = co_await read_at(source, position, variant);
        if (!entry) continue;
        const Keeping keeping{entry->terms().useful_until(), true, any_number_of_variants};
        for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
            if (fetched[rank] < *latest && connections_[nodes[rank]].node().up())
                store_at(nodes, rank, *entry, keeping);
        }
    }
}

Task<> SharedTier::renew_leases() {
    for (;;) {
        co_await loop_.sleep(placement_.settings().lease / 4);
        for (Lease& lease : leases_) lease.renew();
    }
}

}  // namespace levee::store
