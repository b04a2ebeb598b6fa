#pragma once

#include <cstddef>
#include <string_view>

/// Redis Cluster's hash slots.
namespace levee::ring {

inline constexpr std::size_t slot_count = 16384;

/// A short text that, in braces, puts a key in this slot. It is the same in every process and release.
std::string_view tag_of_slot(std::size_t slot);

}  // namespace levee::ring
