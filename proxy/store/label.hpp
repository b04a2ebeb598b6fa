#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/entry.hpp"

namespace levee::store {

/// What Redis keeps beside each entry, so that scripts and sweeps need not read its body:
/// `requested expires run`, a line end, and the entry without its head and body.
struct Label {
    static std::string of(const Entry& entry, std::uint64_t run);
    explicit Label(std::string_view text);

    /// Nothing for a part of a body.
    EntryRef outline() const { return Entry::decode(outline_); }

    std::uint64_t requested = 0;
    std::uint64_t run = 0;  ///< Of the server that it was written to.

private:
    std::string_view outline_;
};

std::int64_t microseconds(Time time);

}  // namespace levee::store
