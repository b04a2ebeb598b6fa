#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "fleet/filter_store.hpp"
#include "fleet/purges.hpp"
#include "sketch/id_filter.hpp"

namespace levee::fleet {

/// The ids that exist of one kind, for the whole fleet. Any thread may use it.
///
/// A change is written to a majority of the copies in Redis, and then announced as a purge of the filter's
/// own tag. So once it has answered, no proxy in touch trusts a copy that it read before; and a copy that is
/// not trusted lets everything through until it has been read again.
///
/// A proxy that cannot write an id cannot say so either, so it says it by silence. Each copy has a roster, on
/// which a proxy stays only while it owes no id, and nobody trusts the filter while one has lapsed.
class Filter {
public:
    enum class Added : std::uint8_t {
        shared,   ///< The fleet has the ids.
        covered,  ///< Not yet, but no proxy refuses anything until it has.
        unknown,  ///< Not yet, and the fleet may not know of this proxy.
    };

    Filter(std::string its_name, const config::Filters& settings, Purges& purges);

    static std::uint64_t hash_of(std::string_view id) { return ring::position_of(id); }

    bool rules_out(std::string_view id, bool shared) const;

    /// What the fleet does not get is tried again in the background.
    Task<Added> add(Base base, std::vector<std::uint64_t> ids);

    /// Returns whether the fleet has it.
    Task<bool> replace(Base base, sketch::BloomFilter loaded, Time began);

    /// Reads it whenever it may have changed, and mends the copies in Redis.
    Task<> follow(Base base);

    /// Mends the copies at once. Returns whether nothing would be lost if only the next ring were left.
    Task<bool> hand_over(Base base);

    /// Takes this proxy off the roster, unless it owes ids.
    Task<> leave(Base base);

    /// `missing`, `loading` or `ready`.
    std::string_view state(bool shared) const;
    std::size_t size_in_bytes() const;

    /// Additions that the fleet has yet to get.
    std::size_t owed() const;

    const std::string name;

private:
    struct Copy {
        store::LogSite site;
        FilterStore::State state;
    };

    struct Cursor {
        std::string epoch;
        std::uint64_t chunk = 0;
    };

    bool is_trusted(bool shared) const;
    Task<bool> announce(Base base, const std::vector<std::size_t>& written);
    Task<std::vector<Copy>> survey(Base base);
    Task<std::vector<Copy>> survey_and_restore_rosters(Base base);
    Task<> read(Base base);
    Task<> mend(Base base);
    Task<> pay_debt(Base base);
    Task<> attend(Base base);
    Task<> keep_attending(Base base, net::Signal& due);

    const config::Filters& settings_;
    Purges& purges_;
    const std::string tag_;

    mutable std::shared_mutex mutex_;
    std::optional<sketch::IdFilter> ids_;
    store::EntryRef read_at_;  ///< An empty entry with the filter's tag, which purges judge in its place.
    std::optional<net::Waker> outdated_;
    std::vector<std::uint64_t> owed_;
    Instant owing_since_{};
    std::atomic<Instant> nobody_lapses_before_{};
    std::atomic<Instant> remembered_until_{};  ///< No replacement takes this proxy off the roster before.
    std::deque<std::pair<Time, std::uint64_t>> added_lately_;  ///< With no Redis.

    // Only for the loop that follows it.
    std::uint64_t build_ = 0;
    std::map<std::size_t, Cursor> cursors_;
    std::vector<Copy> last_seen_;  ///< Between them they name every proxy.
    std::string proxy_;            ///< Its name on the roster.
    bool has_left_ = false;
    net::Health attended_;
};

/// The filters that routes have named.
class Filters {
public:
    Filters(const config::Filters& settings, Purges& purges) : settings_(settings), purges_(purges) {}

    /// Starts following those that are new, on that loop.
    void enrol(Base base, const policy::Routes& routes);

    Task<bool> hand_over(Base base);
    Task<> leave(Base base);

    Filter* find(std::string_view name) const;
    std::vector<const Filter*> all() const;

private:
    const config::Filters& settings_;
    Purges& purges_;
    mutable std::shared_mutex mutex_;
    std::map<std::string, std::unique_ptr<Filter>, std::less<>> filters_;
};

}  // namespace levee::fleet
