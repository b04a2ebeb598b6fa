#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "cache/cache.hpp"
#include "http/coding.hpp"

/// The pieces of a long body, and a body's compressed forms, are entries of their own. Their keys come from
/// the body's id, so they cannot be mixed with another version's, and are out of reach once their entry is.
namespace levee::cache {

class PartKey {
public:
    PartKey(const store::Entry& whole, std::size_t piece) : PartKey(whole, 'p', piece) {}
    PartKey(const store::Entry& whole, http::Coding coding)
        : PartKey(whole, 'c', static_cast<std::size_t>(coding)) {}

    std::string_view text() const { return {text_.data(), size_}; }

private:
    PartKey(const store::Entry& whole, char kind, std::size_t number);

    std::array<char, 56> text_{};
    std::size_t size_;
};

/// The longest body whose pieces go in memory.
std::uint64_t largest_in_memory(const Cache& cache);

/// Whether a tier could ever hold a body of this size.
bool can_hold(const Cache& cache, std::uint64_t size);

store::EntryRef make_part(const store::Entry& whole, const PartKey& key, std::string_view bytes);

const store::Entry* find_part(const store::Reader::Pin& pin, Worker& worker, const PartKey& key);

/// From memory, or else from Redis.
Task<store::EntryRef> read_part(Worker& worker, const store::Entry& whole, PartKey key);

void keep_part_in_memory(Worker& worker, const store::Entry& whole, const store::EntryRef& part);
Task<store::Stored> share_part(Worker& worker, const store::Entry& whole, store::EntryRef part);

}  // namespace levee::cache
