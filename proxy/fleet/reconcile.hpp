#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fleet/base.hpp"

namespace levee::fleet {

struct Progress {
    std::uint64_t keys_compared = 0;  ///< Each copy counts.
    std::uint64_t keys_copied = 0;
};

/// The keys that several nodes should have alike.
struct Sharing {
    std::vector<ring::Position> boundaries;
    std::function<store::Holders(ring::Position)> holders;  ///< With fewer than two, a range is left alone.
    double keys_a_second = 0;                               ///< Looked at, on each node.
    std::function<bool()> still_wanted;
};

/// Has each node compute Merkle trees beside its data, in short slices; compares them from the root; and
/// levels the keys in the leaves that differ. This is both a repair and a migration's copy. False if a node
/// failed, or it was no longer wanted.
Task<bool> reconcile(Base base, const Sharing& sharing, Progress& progress);

}  // namespace levee::fleet
