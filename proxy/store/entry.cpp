#include "store/entry.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>
#include <new>

#include <xxhash.h>

#include "store/pages.hpp"
#include "store/shorthand.hpp"

namespace levee::store {

static_assert(std::endian::native == std::endian::little, "The stored format is little-endian.");
static_assert(sizeof(Facts) == 72, "A change to the facts needs a new format version.");

namespace {

/// A smaller body would waste too much of its last page.
constexpr std::size_t least_on_pages = std::size_t{32} * 1024;

std::uint64_t word_at(std::string_view words, std::size_t index) {
    std::uint64_t word = 0;
    words.copy(reinterpret_cast<char*>(&word), sizeof word, index * sizeof word);
    return word;
}

}  // namespace

std::uint64_t checksum_of(std::string_view bytes) {
    return XXH3_64bits(bytes.data(), bytes.size());
}

Entry* Entry::allocate(std::size_t text_size, Home home) {
    const std::size_t size = sizeof(Entry) + text_size;
    void* paged = home == Home::pages ? pages::take(size) : nullptr;
    auto* entry = new (paged != nullptr ? paged : ::operator new(size)) Entry;
    entry->on_pages_ = paged != nullptr;
    return entry;
}

void intrusive_ptr_release(const Entry* entry) {
    if (entry->references_.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    if (entry->on_pages_) return pages::give_back(const_cast<Entry*>(entry), entry->footprint());
    // One that has had its stay is not recycled, so that the heap can give its space back.
    if (entry->in_shorthand_) return ::operator delete(const_cast<Entry*>(entry));
    ::operator delete(const_cast<Entry*>(entry), entry->footprint());
}

Entry* Entry::assemble(const Facts& facts, const Contents& contents, Home home) {
    const std::string_view sections[section_count] = {contents.key,   contents.vary,   contents.variant,
                                                      contents.shown, contents.hidden, contents.tags,
                                                      contents.body};
    std::size_t size = 0;
    for (const std::string_view section : sections) size += section.size();

    Entry* entry = allocate(size, home);
    entry->header_.version = format_version;
    entry->header_.facts = facts;
    char* const text = reinterpret_cast<char*>(entry + 1);
    char* end = text;
    for (std::size_t index = 0; index < section_count; ++index) {
        end += sections[index].copy(end, sections[index].size());
        entry->header_.ends[index] = static_cast<std::uint32_t>(end - text);
    }
    return entry;
}

EntryRef Entry::make(const Facts& facts, const Contents& contents) {
    Entry* entry = assemble(facts, contents);
    entry->header_.checksum = entry->compute_checksum();
    return entry;
}

EntryRef Entry::settled() const {
    const Home home = body().size() >= least_on_pages ? Home::pages : Home::heap;
    if (on_pages_ || in_shorthand_ || (home == Home::heap && section(3).empty())) return this;
    thread_local std::string head;  // Kept for its capacity.
    head.clear();
    shorthand::shorten(head, section(3));
    Entry* entry = assemble(facts(), {key(), vary(), variant(), head, hidden(), tags(), body()}, home);
    entry->in_shorthand_ = true;
    entry->set_checked(checked());
    return entry;
}

std::string_view Entry::shown(std::string& scratch) const {
    if (!in_shorthand_) return section(3);
    scratch.clear();
    shorthand::expand(scratch, section(3));
    return scratch;
}

std::size_t Entry::footprint() const {
    const std::size_t size = sizeof(Entry) + header_.ends[section_count - 1];
    return on_pages_ ? pages::footprint(size) : size;
}

EntryRef Entry::with_body(const Facts& of_body, std::string_view body) const {
    Facts joined = facts();
    joined.body_size = of_body.body_size;
    joined.body_id = of_body.body_id;
    std::string scratch;
    EntryRef entry = make(joined, {key(), vary(), variant(), shown(scratch), hidden(), tags(), body});
    entry->set_checked(checked());
    return entry;
}

EntryRef Entry::decode(std::string_view bytes) {
    Header header{};
    if (bytes.size() < sizeof header) return nullptr;
    std::memcpy(static_cast<void*>(&header), bytes.data(), sizeof header);
    const std::string_view text = bytes.substr(sizeof header);
    if (header.version != format_version || !std::ranges::is_sorted(header.ends) ||
        header.ends[section_count - 1] != text.size() ||
        header.checksum != checksum_of(bytes.substr(offsetof(Header, version)))) {
        return nullptr;
    }
    Entry* entry = allocate(text.size());
    entry->header_ = header;
    text.copy(reinterpret_cast<char*>(entry + 1), text.size());
    return entry;
}

std::string_view Entry::bytes() const {
    assert(!in_shorthand_);
    return {reinterpret_cast<const char*>(&header_), sizeof header_ + header_.ends[section_count - 1]};
}

std::uint64_t Entry::compute_checksum() const {
    return checksum_of(bytes().substr(offsetof(Header, version)));
}

std::uint64_t Entry::piece_checksum(std::size_t index) const {
    return word_at(body(), index);
}

std::uint64_t Entry::tag(std::size_t index) const {
    return word_at(tags(), index);
}

bool Entry::claim_refresh(Time now, Duration pause) const {
    // Milliseconds that wrap around, of which only the difference matters.
    const auto moment =
        static_cast<std::uint32_t>(std::chrono::floor<Duration>(now).time_since_epoch().count());
    std::uint32_t claimed = refresh_claimed_.load(std::memory_order_relaxed);
    return (claimed == 0 ||
            std::chrono::abs(Duration(static_cast<std::int32_t>(moment - claimed))) >= pause) &&
           refresh_claimed_.compare_exchange_strong(claimed, moment, std::memory_order_relaxed);
}

}  // namespace levee::store
