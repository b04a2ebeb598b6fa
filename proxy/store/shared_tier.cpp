#include "store/shared_tier.hpp"

#include <map>

#include <fmt/format.h>

#include "net/clock.hpp"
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

std::int64_t microseconds(Time time) {
    return std::max<std::int64_t>(time.time_since_epoch().count(), 0);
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

/// Anything but an entry under an entry's name is deleted, so that it cannot stand in the way of a fill.
EntryRef SharedTier::decode(redis::Connection& connection, const redis::Reply& reply, redis::Value value,
                            ring::Position position) {
    EntryRef entry = Entry::decode(value.text());
    if (!entry && (value.is_text() || reply.is("WRONGTYPE"))) {
        ++connection.node().corrupt;
        connection.send("UNLINK", placement_.entries_key(position));
        if (reply.is_error()) connection.send("UNLINK", placement_.leases_key(position));
    }
    return entry;
}

Task<EntryRef> SharedTier::read(Want want, Keeping keeping) {
    const ring::Position position = place_of(want.key);
    const std::string key = placement_.entries_key(position);
    const std::string field = 'v' + variant_id(want.key, want.variant);
    const ring::Owners nodes = placement_.nodes_for(position, keeping.hot);
    const std::size_t first = keeping.hot ? turn_++ : 0;
    ring::Owners lacking;
    for (std::size_t step = 0; step < nodes.size(); ++step) {
        const std::size_t rank = (first + step) % nodes.size();
        redis::Connection& connection = connections_[nodes[rank]];
        if (!connection.node().up()) continue;
        ++connection.node().reads;
        const redis::Reply reply = co_await connection.send("HGET", key, field);
        EntryRef entry = decode(connection, reply, reply, position);
        if (answers(want, entry)) {
            if (keeping.until == Time()) keeping.until = entry->terms().useful_until();
            for (const std::size_t other : lacking) store_at(nodes, other, *entry, keeping);
            co_return entry;
        }
        if (reply.answered()) lacking.push_back(rank);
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
    EntryRef entry = decode(owner, reply, reply[1], position);
    if (answers(want, entry)) claim.entry = std::move(entry);
    if (state == "leased") {
        claim.state = Claim::State::leased;
        claim.lease = std::make_unique<Lease>(owner, std::move(leases), variant, std::string(name));
        leases_.push_back(*claim.lease);
    } else if (state == "held") {
        claim.state = Claim::State::held;
        claim.left = std::min(Duration(reply[2].number()), placement_.settings().lease);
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
                          microseconds(entry.facts().requested), microseconds(entry.terms().expires),
                          microseconds(now), milliseconds_left(until), keeping.max_variants,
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

Task<bool> SharedTier::drop(ring::Position position) {
    std::vector<redis::Answer> answers;
    // The key may be hot at another proxy.
    for (const std::size_t node : placement_.nodes_for(position, true)) {
        answers.push_back(connections_[node].run(
            lua::drop, 3, placement_.entries_key(position), placement_.leases_key(position),
            placement_.tombstone_key(position), microseconds(net::wall_clock()), tombstone_life.count()));
    }
    bool everywhere = true;
    for (redis::Answer& answer : answers) {
        const redis::Reply reply = co_await answer;
        everywhere = everywhere && reply.ok();
    }
    co_return everywhere;
}

Task<> SharedTier::level_copies(ring::Position position) {
    const std::string key = placement_.entries_key(position);
    const ring::Owners nodes = placement_.nodes_for(position, true);
    std::vector<redis::Answer> surveys;
    for (const std::size_t node : nodes) {
        surveys.push_back(connections_[node].run(lua::survey, 1, key, hot_copy_life_.count()));
    }

    // For each variant, when each node's copy was fetched.
    std::map<std::string, std::vector<std::int64_t>> variants;
    for (std::size_t rank = 0; rank < nodes.size(); ++rank) {
        redis::Answer& answer = surveys[rank];
        const redis::Reply survey = co_await answer;
        for (std::size_t index = 0; index < survey.size(); ++index) {
            std::vector<std::int64_t>& fetched = variants[std::string(survey[index][0].text())];
            fetched.resize(nodes.size());
            fetched[rank] = survey[index][1].number();
        }
    }

    for (const auto& [variant, fetched] : variants) {
        const auto latest = std::ranges::max_element(fetched);
        redis::Connection& source = connections_[nodes[static_cast<std::size_t>(latest - fetched.begin())]];
        if (std::ranges::min(fetched) == *latest || !source.node().up()) continue;
        const std::string field = 'v' + variant;
        const redis::Reply reply = co_await source.send("HGET", key, field);
        const EntryRef entry = decode(source, reply, reply, position);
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
