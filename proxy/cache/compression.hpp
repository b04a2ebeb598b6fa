#pragma once

#include <cstdint>

#include "cache/parts.hpp"

namespace levee::cache {

constexpr bool is_worth_compressing(std::uint64_t size) {
    return size >= 256 && size <= 16 * config::MiB;
}

/// The entry's body in that coding: from a tier, or else made off the loop and kept in the tiers. Its body is
/// empty if compressing did not pay. Nothing if it cannot be made just now.
Task<store::EntryRef> compressed(Worker& worker, const policy::Inquiry& inquiry, store::EntryRef entry,
                                 http::Coding coding);

}  // namespace levee::cache
