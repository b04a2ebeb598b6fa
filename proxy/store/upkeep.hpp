#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "store/shared_tier.hpp"

/// Work on the shared tier that no request waits for.
namespace levee::store {

struct Levelled {
    bool copied = false;
    bool failed = false;  ///< A node did not answer, or refused a copy.
};

/// Gives each of these holders the latest of each of the key's variants, with its stamp and remaining life.
/// With `touch`, every copy also lasts at least that long from now, and counts as used for eviction.
Task<Levelled> level(SharedTier& shared, ring::Position position, Holders holders, Duration touch = {});

/// Takes an entry without its head and body.
using Unwanted = std::function<bool(const Entry&)>;

/// Deletes the unwanted variants of one key.
Task<> sweep(SharedTier& shared, redis::Node& node, std::string key_name, const Unwanted& unwanted);

/// Calls `visit` with the names of all a node's entries, a slice at a time with a pause after each. False if
/// the node stopped answering.
Task<bool> scan(net::Loop& loop, SharedTier& shared, redis::Node& node,
                std::function<Task<>(std::string key_name)> visit);

}  // namespace levee::store
