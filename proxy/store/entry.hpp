#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include "http/date.hpp"
#include "policy/freshness.hpp"
#include "store/stamp.hpp"

namespace levee::store {

class Entry;
using EntryRef = boost::intrusive_ptr<const Entry>;

/// A longer body is kept in pieces of this size, each an entry of its own.
inline constexpr std::size_t piece_size = std::size_t{512} * 1024;

/// The fixed part of an entry.
struct Facts {
    Time requested;  ///< When its fetch began. Of two entries, the later one wins.
    Stamp stamp{};   ///< Likewise, for purges.
    policy::Terms terms;
    std::uint64_t body_size = 0;
    std::uint64_t body_id = 0;  ///< Names the body's pieces and compressed forms. Revalidation keeps it.
    std::uint32_t policy_hash = 0;
    std::uint16_t status = 0;
    bool compressible = false;
    bool unused = false;
};

struct Contents {
    std::string_view key;
    std::string_view vary;
    std::string_view variant;
    std::string_view shown;
    std::string_view hidden;
    std::string_view tags;  ///< Their hashes.
    std::string_view body;  ///< Of a body in pieces, their checksums.
};

/// A stored response: immutable, and in one allocation, whose bytes are what Redis holds.
class Entry {
public:
    static constexpr std::uint32_t format_version = 1;

    static EntryRef make(const Facts& facts, const Contents& contents);

    /// Nothing unless these are, whole and unchanged, the bytes of an entry of this format version.
    static EntryRef decode(std::string_view bytes);

    /// This entry's head over another body, whose size and id are those in `of_body`.
    EntryRef with_body(const Facts& of_body, std::string_view body) const;

    /// The same for a long stay in memory: its head in shorthand, and a large body on pages that can be lent
    /// to sockets. Its bytes are then no longer fit for Redis.
    EntryRef settled() const;

    std::string_view bytes() const;

    /// The memory that it takes up.
    std::size_t footprint() const;
    bool is_lendable() const { return on_pages_; }

    /// Has the processor fetch its start, which a hit is about to read.
    void prefetch() const {
        for (std::size_t offset = 0; offset < 1024; offset += 64)
            __builtin_prefetch(reinterpret_cast<const char*>(this) + offset);
    }

    const Facts& facts() const { return header_.facts; }
    const policy::Terms& terms() const { return facts().terms; }
    std::string_view key() const { return between(0, header_.ends[0]); }
    std::string_view vary() const { return section(1); }
    std::string_view variant() const { return section(2); }
    std::string_view shown(std::string& scratch) const;
    std::string_view hidden() const { return section(4); }
    std::string_view tags() const { return section(5); }
    std::string_view body() const { return section(6); }

    Time answered() const { return facts().requested + terms().fetch_time; }

    /// A piece of a body, or a compressed one.
    bool is_part() const { return facts().status == 0; }

    std::size_t tag_count() const { return tags().size() / sizeof(std::uint64_t); }
    std::uint64_t tag(std::size_t index) const;

    bool in_pieces() const { return facts().body_size > piece_size; }
    std::size_t piece_count() const { return in_pieces() ? (facts().body_size - 1) / piece_size + 1 : 0; }
    std::uint64_t piece_checksum(std::size_t index) const;

    /// True for at most one caller in each `pause`, so that a busy entry asks for its refresh rarely.
    bool claim_refresh(Time now, Duration pause) const;

    /// The version of this process's purge table up to which it is known to be clear; 0 if it is new here.
    std::uint64_t checked() const { return checked_.load(std::memory_order_relaxed); }
    void set_checked(std::uint64_t version) const { checked_.store(version, std::memory_order_relaxed); }

private:
    static constexpr std::size_t section_count = 7;

    struct Header {
        std::uint64_t checksum;  ///< Of everything after it.
        std::uint32_t version;
        std::uint32_t ends[section_count];
        Facts facts;
    };

    Entry() = default;
    enum class Home : bool { heap, pages };
    static Entry* allocate(std::size_t text_size, Home home = Home::heap);
    static Entry* assemble(const Facts& facts, const Contents& contents, Home home = Home::heap);
    std::uint64_t compute_checksum() const;

    std::string_view section(std::size_t index) const {
        return between(header_.ends[index - 1], header_.ends[index]);
    }
    std::string_view between(std::size_t begin, std::size_t end) const {
        return {reinterpret_cast<const char*>(this + 1) + begin, end - begin};
    }

    friend void intrusive_ptr_add_ref(const Entry* entry) {
        entry->references_.fetch_add(1, std::memory_order_relaxed);
    }
    friend void intrusive_ptr_release(const Entry* entry);

    mutable std::atomic<std::uint32_t> references_ = 0;
    mutable std::atomic<std::uint32_t> refresh_claimed_ = 0;
    mutable std::atomic<std::uint64_t> checked_ = 0;
    bool on_pages_ = false;
    bool in_shorthand_ = false;
    Header header_{};  ///< The sections follow it.
};

std::uint64_t checksum_of(std::string_view bytes);

}  // namespace levee::store
