#include "config/section.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/characters.hpp"

namespace levee::config {
namespace {

/// The insertions, deletions, replacements and swaps of neighbours that turn one text into the other.
std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    std::vector<std::size_t> above = row;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        const std::vector<std::size_t> two_above = std::exchange(above, row);
        row[0] = i;
        for (std::size_t j = 1; j <= b.size(); ++j) {
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
        }
    }
    return row.back();
}

/// A key that is spelt much like `name`, or else one of that name further in.
std::optional<std::string> likely_meant(const std::string& name, const Keys& known) {
    std::optional<std::string> nearest;
    std::size_t least = std::clamp<std::size_t>(name.size() / 3, 1, 3) + 1;
    for (const std::string& key : known) {
        if (name.size() > key.size() + least) continue;
        if (const std::size_t distance = edit_distance(name, key); distance < least) {
            nearest = key;
            least = distance;
        }
    }
    if (nearest) return nearest;
    for (const std::string& key : known) {
        if (key.ends_with('.' + name)) return key;
    }
    return std::nullopt;
}

std::string suggestion(std::string_view key) {
    const std::size_t dot = key.rfind('.');
    if (dot == std::string_view::npos) return fmt::format("did you mean \"{}\"?", key);
    return fmt::format("did you mean \"{}\", indented under \"{}\"?", key.substr(dot + 1),
                       key.substr(0, dot));
}

}  // namespace

void refuse_unknown(const Entry& entry, const Keys& known) {
    if (const auto key = likely_meant(lower_case(entry.name), known)) {
        entry.key.refuse("a known key", suggestion(*key));
    }
    Keys own = known;
    std::erase_if(own, [](const std::string& key) { return key.contains('.'); });
    entry.key.refuse("a known key", fmt::format("the keys here are {}", fmt::join(own, ", ")));
}

}  // namespace levee::config
