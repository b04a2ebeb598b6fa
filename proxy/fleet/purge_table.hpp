#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <shared_mutex>

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "fleet/record.hpp"
#include "store/entry.hpp"

namespace levee::fleet {

/// What the purges mean for one entry.
struct Standing {
    enum class Kind : std::uint8_t {
        clear,
        soft_purged,  ///< Its freshness ended at `since`.
        in_doubt,     ///< A purge may have been missed, so it must be revalidated.
        purged,
    };
    Kind kind = Kind::clear;
    Time since;
};

/// The purges that this process knows of. Any thread may use it.
///
/// Every change has a version. An entry remembers the version at which it was fetched here or last found
/// clear, so until the next change a check is one comparison.
class PurgeTable {
public:
    /// Past `max_subjects`, the oldest records give way to doubt about whatever they might have matched.
    explicit PurgeTable(std::size_t max_subjects) : max_subjects_(max_subjects) {}

    Standing standing(const store::Entry& entry) const {
        return entry.checked() == version_.load() ? Standing{} : check(entry);
    }

    /// For a fetch that begins now.
    store::Mark mark() const { return {stamp_.load(), version_.load()}; }

    /// The highest stamp that any record, doubt or fetch has had here.
    Stamp highest() const { return std::max(highest_.load(), stamp_.load()); }

    /// A record that is here already changes nothing.
    void add(const Record& record, Time now);

    void raise_stamp(Stamp stamp);

    /// Records up to this stamp may have been missed.
    void doubt(Stamp up_to);

    /// Likewise after a time out of touch. This doubt replaces the last such, and `narrow_lapse` may lower
    /// it.
    void doubt_lapse(Stamp up_to);
    void narrow_lapse(Stamp up_to);

    /// Invalidations may have been missed. What has been checked here before is in doubt, but not the same
    /// entry if it is read from Redis again.
    void doubt_memory();

    std::size_t size() const;

    /// Changes whenever there may be more dead entries to find.
    std::uint64_t version() const { return version_.load(); }

private:
    /// Applies to an entry that is below both.
    struct Bar {
        Stamp stamp{};
        std::uint64_t version = 0;

        bool stops(const store::Entry& entry, std::uint64_t checked) const {
            return entry.facts().stamp < stamp && checked < version;
        }
    };

    struct Latest : Bar {
        Time when;
    };

    struct Kept : Record {
        std::uint64_t version = 0;
    };

    Standing check(const store::Entry& entry) const;
    template <class Visit>
    void each_subject(const store::Entry& entry, Visit visit) const;
    void drop_oldest();
    std::uint64_t next_version(Stamp stamp);

    const std::size_t max_subjects_;
    std::atomic<std::uint64_t> version_ = 1;
    std::atomic<Stamp> stamp_{};
    std::atomic<Stamp> highest_{};

    alignas(64) mutable std::shared_mutex mutex_;
    boost::unordered_flat_map<std::uint64_t, Latest> subjects_;
    std::map<std::uint32_t, std::size_t> prefix_lengths_;  ///< And how many prefixes have each.
    std::deque<Kept> records_;
    boost::unordered_flat_set<std::uint64_t> ids_;
    std::size_t size_ = 0;
    Bar missed_;
    Bar lapse_;
    std::uint64_t deaf_until_ = 0;
};

}  // namespace levee::fleet
