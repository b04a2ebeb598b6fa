#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fleet/record.hpp"
#include "policy/purge_order.hpp"
#include "policy/route.hpp"

namespace levee::fleet {

/// A purge, in the terms of the log.
struct Purge {
    static constexpr std::size_t max_subjects = 10'000;

    std::vector<Subject> subjects;
    bool soft = false;

    /// The keys that it names exactly. If there are no others, nothing has to be searched for to free space.
    std::vector<std::string> keys;
    bool names_others = false;
};

/// Normalises each URL as its route's key would. Returns what is wrong with the order, or nothing.
std::string plan_purge(const policy::PurgeOrder& order, const policy::Routes& routes, Purge& purge);

/// A key's host and target: all that a purge looks at.
std::string_view without_scheme(std::string_view key);

}  // namespace levee::fleet
