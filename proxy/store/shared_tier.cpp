#include "store/shared_tier.hpp"

#include <fmt/format.h>

#include "net/clock.hpp"
#include "store/label.hpp"
#include "store/scripts.hpp"

namespace levee::store {
namespace {

using namespace std::chrono_literals;

/// How long a dropped key refuses what was fetched before: enough for every proxy to hear of it.
constexpr Duration tombstone_life = 3s;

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

SharedTier::SharedTier(net::Loop& loop, Topology& shared_topology, Duration life_of_hot_copies)
    : topology(shared_topology),
      connections(loop, topology.nodes),
      hot_copy_life(life_of_hot_copies),
      loop_(loop) {
    loop.spawn(keep_house());
}

const Layout& SharedTier::layout() {
    if (const std::uint64_t generation = topology.generation(); generation != generation_) {
        generation_ = generation;
        layout_ = topology.layout();
    }
    return *layout_;
}

/// Anything but an entry under an entry's name is deleted, so that it cannot stand in the way of a fill. So
/// is an entry from before the server's start: a snapshot may have brought it back after it was invalidated.
EntryRef SharedTier::decode(const Holder& holder, const redis::Reply& reply, std::size_t value_at,
                            ring::Position position) {
    if (!reply[value_at].is_text() && !reply.is("WRONGTYPE")) return nullptr;
    EntryRef entry = Entry::decode(reply[value_at].text());
    if (entry && Label(reply[value_at + 1].text()).run == holder.run()) return entry;
    if (!entry) holder.node->corrupt.note();
    redis::Connection& connection = connections[*holder.node];
    connection.send("UNLINK", topology.entries_key(position, holder));
    if (reply.is_error()) connection.send("UNLINK", topology.leases_key(position, holder));
    return nullptr;
}

Task<EntryRef> SharedTier::read_at(Holder holder, ring::Position position, const std::string& variant) {
    const redis::Reply reply = co_await connections[*holder.node].send(
        "HMGET", topology.entries_key(position, holder), 'v' + variant, 't' + variant);
    co_return decode(holder, reply, 0, position);
}

Task<EntryRef> SharedTier::read(Want want, Keeping keeping) {
    const ring::Position position = place_of(want.key);
    const std::string variant = variant_id(want.key, want.variant);
    const bool switching = layout().is_switching(position);
    Holders holders = layout().readers(position, keeping.hot);
    if (const auto first_class = std::ranges::count(holders, false, &Holder::fallback);
        keeping.hot && first_class > 0) {
        std::rotate(holders.begin(), holders.begin() + turn_++ % first_class, holders.begin() + first_class);
    }
    Holders lacking;
    for (const Holder& holder : holders) {
        if (!holder.is_up()) continue;
        ++holder.node->reads;
        EntryRef entry = co_await read_at(holder, position, variant);
        if (!answers(want, entry)) {
            if (holder.is_up()) lacking.push_back(holder);
            continue;
        }
        if (switching) {
            ++topology.moved_reads;
            if (holder.fallback) ++topology.fallback_reads;
        }
        if (keeping.until == Time()) keeping.until = entry->terms().useful_until();
        for (const Holder& other : lacking) store_at(other, *entry, keeping);
        co_return entry;
    }
    co_return nullptr;
}

Task<std::string> SharedTier::read_vary(std::string_view key) {
    const ring::Position position = place_of(key);
    const Holders holders = layout().writers(position, false);
    if (holders.empty()) co_return "";
    const redis::Reply reply = co_await connections[*holders.front().node].send(
        "HGET", topology.entries_key(position, holders.front()), "vary");
    co_return std::string(reply.is_text() ? reply.text() : "");
}

Task<Claim> SharedTier::claim(Want want, std::string_view name) {
    const ring::Position position = place_of(want.key);
    const std::string variant = variant_id(want.key, want.variant);
    Claim claim;
    const Holders holders = layout().writers(position, false);
    if (holders.empty()) co_return claim;

    const Holder& owner = holders.front();
    redis::Connection& connection = connections[*owner.node];
    std::string leases = topology.leases_key(position, owner);
    ++owner.node->reads;
    const redis::Reply reply = co_await connection.run(
        lua::claim, 2, topology.entries_key(position, owner), leases, variant, want.vary,
        microseconds(want.after), microseconds(net::wall_clock()), name, topology.settings.lease.count());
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
        claim.lease = std::make_unique<Lease>(connection, std::move(leases), variant, std::string(name));
        leases_.push_back(*claim.lease);
    } else if (state == "held") {
        claim.state = Claim::State::held;
        claim.left = std::min(Duration(reply[3].number()), topology.settings.lease);
    } else if (state == "found" || reply.is("WRONGTYPE") || reply.is("NOSCRIPT") || !owner.is_up()) {
        claim.state = Claim::State::look_again;
    }
    co_return claim;
}

redis::Answer SharedTier::store_at(const Holder& holder, const Entry& entry, const Keeping& keeping,
                                   const Lease* lease) {
    redis::Connection& connection = connections[*holder.node];
    const ring::Position position = place_of(entry.key());
    const std::string variant = variant_id(entry.key(), entry.variant());
    const std::string leases = topology.leases_key(position, holder);
    const Time now = net::wall_clock();
    const Time until = holder.extra ? std::min(keeping.until, now + hot_copy_life) : keeping.until;
    return connection.run(
        lua::store, 3, topology.entries_key(position, holder), leases,
        topology.tombstone_key(position, holder), variant, entry.vary(), Label::of(entry, holder.run()),
        microseconds(now), milliseconds_left(until), keeping.max_variants,
        lease != nullptr ? lease->holder_at(connection, leases, variant) : "", entry.bytes());
}

Task<Stored> SharedTier::store(EntryRef entry, Keeping keeping, const Lease* lease) {
    const ring::Position position = place_of(entry->key());
    Holders holders = layout().writers(position, keeping.hot);
    redis::Reply reply;
    Holder owner;
    // If the owner turns out to be down, the next node has just become the owner.
    while (!holders.empty() && !reply.answered() && !owner.is_up()) {
        owner = holders.front();
        reply = co_await store_at(owner, *entry, keeping, lease);
        holders = layout().writers(position, keeping.hot);
    }
    if (reply.ok()) owner.node->obedient.recover();
    if (reply.ok() && reply.number() == 0) co_return Stored::outdated;
    for (const Holder& holder : holders) {
        if (holder != owner) store_at(holder, *entry, keeping);
    }
    co_return reply.ok() ? Stored::yes : Stored::no;
}

void SharedTier::extend(std::string_view key, Time until) {
    const ring::Position position = place_of(key);
    for (const Holder& holder : layout().writers(position, false)) {
        connections[*holder.node].send("PEXPIRE", topology.entries_key(position, holder),
                                       milliseconds_left(until), "GT");
    }
}

void SharedTier::discard(std::string_view key) {
    const ring::Position position = place_of(key);
    for (const Holder& holder : layout().writers(position, true)) {
        connections[*holder.node].send("UNLINK", topology.entries_key(position, holder));
    }
}

Task<bool> SharedTier::drop(ring::Position position, bool hot) {
    // The key may be hot at another proxy.
    const Holders asked = layout().writers(position, true);
    std::vector<redis::Answer> answers;
    for (const Holder& holder : asked) {
        answers.push_back(connections[*holder.node].run(
            lua::drop, 3, topology.entries_key(position, holder), topology.leases_key(position, holder),
            topology.tombstone_key(position, holder), microseconds(net::wall_clock()),
            tombstone_life.count()));
    }
    Holders reached;
    for (std::size_t rank = 0; rank < asked.size(); ++rank) {
        const redis::Reply reply = co_await answers[rank];
        if (reply.ok()) reached.push_back(asked[rank]);
        hot = hot || (asked[rank].extra && reply.number() > 0);
    }
    co_return std::ranges::all_of(layout().rightful(position, hot), [&](const Holder& holder) {
        return std::ranges::contains(reached, holder);
    });
}

Task<> SharedTier::keep_house() {
    const Duration renew_every = topology.settings.lease / 4;
    const Duration period = std::min(renew_every, net::Loop::sweep_period);
    for (std::int64_t turn = 1;; ++turn) {
        co_await loop_.sleep(period);
        for (Lease& lease : leases_) lease.tend(turn % (renew_every / period) == 0);
        connections.close_retired();
    }
}

}  // namespace levee::store
