#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "redis/client.hpp"
#include "store/entry.hpp"
#include "store/lease.hpp"
#include "store/topology.hpp"

namespace levee::store {

/// What a lookup is after.
struct Want {
    std::string_view key;
    std::string_view vary;  ///< As far as it is known.
    std::string_view variant;
    Time after;  ///< An entry fetched no later than this has been seen already.
};

/// How an entry is to be kept.
struct Keeping {
    Time until;
    bool hot = false;
    std::size_t max_variants = 1;
};

/// The answer to a lookup that may lead to a fetch.
struct Claim {
    enum class State : std::uint8_t {
        unanswered,  ///< No node could be asked.
        look_again,  ///< `entry` is fresh, or was damaged and is gone.
        varies,      ///< The response has another Vary than was known: `vary`.
        leased,
        held,  ///< By another proxy, for `left` unless it renews.
    };
    State state = State::unanswered;
    EntryRef entry;
    std::string vary;
    std::unique_ptr<Lease> lease;
    Duration left{};
};

enum class Stored : std::uint8_t { yes, no, outdated };

/// One loop's way to the entries in Redis. A node that fails is a node that holds nothing.
///
/// A URL is one hash: `vary`, and for each variant its entry (`v...`) and its Label (`t...`).
class SharedTier {
public:
    SharedTier(net::Loop& loop, Topology& shared_topology, Duration life_of_hot_copies);

    bool enabled() const { return topology.in_use(); }

    /// Valid until the next wait.
    const Layout& layout();

    /// Asks the copies one after another, a hot key's from a different one each time, and refills those that
    /// lacked the entry. Without `keeping.until`, a refill lasts as long as the entry is useful.
    Task<EntryRef> read(Want want, Keeping keeping);

    Task<std::string> read_vary(std::string_view key);

    /// Asks the owner, and in the same round trip for the lease. `name` is a LeaseBoard ticket's.
    Task<Claim> claim(Want want, std::string_view name);

    /// Stores at the owner, and starts storing the copies.
    Task<Stored> store(EntryRef entry, Keeping keeping, const Lease* lease = nullptr);

    /// Keeps what is under this key until later.
    void extend(std::string_view key, Time until);

    /// Deletes what is under this key, without waiting.
    void discard(std::string_view key);

    /// Deletes all variants and leases, and refuses the fills under way. False if a node that may have a copy
    /// was not reached.
    Task<bool> drop(ring::Position position, bool hot);

    // One copy at a time.

    Task<EntryRef> read_at(Holder holder, ring::Position position, const std::string& variant);
    redis::Answer store_at(const Holder& holder, const Entry& entry, const Keeping& keeping,
                           const Lease* lease = nullptr);

    Topology& topology;
    redis::Client connections;
    const Duration hot_copy_life;

private:
    EntryRef decode(const Holder& holder, const redis::Reply& reply, std::size_t value_at,
                    ring::Position position);
    Task<> keep_house();

    net::Loop& loop_;
    std::shared_ptr<const Layout> layout_;
    std::uint64_t generation_ = 0;
    boost::intrusive::list<Lease, boost::intrusive::constant_time_size<false>> leases_;
    std::ptrdiff_t turn_ = 0;
};

}  // namespace levee::store
