#include "store/entry.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include <xxhash.h>

namespace levee::store {

static_assert(std::endian::native == std::endian::little, "The stored format is little-endian.");
static_assert(sizeof(Facts) == 72, "A change to the facts needs a new format version.");

namespace {

std::uint64_t word_at(std::string_view words, std::size_t index) {
    std::uint64_t word = 0;
    words.copy(reinterpret_cast<char*>(&word), sizeof word, index * sizeof word);
    return word;
}

}  // namespace

std::uint64_t checksum_of(std::string_view bytes) {
    return XXH3_64bits(bytes.data(), bytes.size());
}

Entry* Entry::allocate(std::size_t text_size) {
    return new (::operator new(sizeof(Entry) + text_size)) Entry;
}

void intrusive_ptr_release(const Entry* entry) {
    if (entry->references_.fetch_sub(1, std::memory_order_acq_rel) == 1)
        ::operator delete(const_cast<Entry*>(entry));
}

EntryRef Entry::make(const Facts& facts, const Contents& contents) {
    const std::string_view sections[section_count] = {contents.key,   contents.vary,   contents.variant,
                                                      contents.shown, contents.hidden, contents.tags,
                                                      contents.body};
    std::size_t size = 0;
    for (const std::string_view section : sections) size += section.size();

    Entry* entry = allocate(size);
    entry->header_.version = format_version;
    entry->header_.facts = facts;
    char* const text = reinterpret_cast<char*>(entry + 1);
    char* end = text;
    for (std::size_t index = 0; index < section_count; ++index) {
        end = std::ranges::copy(sections[index], end).out;
        entry->header_.ends[index] = static_cast<std::uint32_t>(end - text);
    }
    entry->header_.checksum = entry->compute_checksum();
    return entry;
}

EntryRef Entry::with_body(const Facts& of_body, std::string_view body) const {
    Facts joined = facts();
    joined.body_size = of_body.body_size;
    joined.body_id = of_body.body_id;
    EntryRef entry = make(joined, {key(), vary(), variant(), shown(), hidden(), tags(), body});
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
    std::ranges::copy(text, reinterpret_cast<char*>(entry + 1));
    return entry;
}

std::string_view Entry::bytes() const {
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
