#include "ring/ring.hpp"

#include <algorithm>
#include <cmath>

#include <xxhash.h>

namespace levee::ring {
namespace {

/// A member's share strays from its due by about 1/sqrt(points), so by under 2%.
constexpr std::uint64_t points_per_weight = 4096;

}  // namespace

Position position_of(std::string_view key) {
    return XXH3_64bits(key.data(), key.size());
}

Ring::Ring(std::span<const Member> members) : members_(members.size()) {
    for (std::uint32_t member = 0; member < members.size(); ++member) {
        const auto& [name, weight] = members[member];
        for (std::uint64_t seed = 0; seed < weight * points_per_weight; ++seed) {
            points_.push_back({XXH3_64bits_withSeed(name.data(), name.size(), seed), member});
        }
    }
    // Names break ties, so that the order of the members never matters.
    std::sort(points_.begin(), points_.end(), [&](const Point& a, const Point& b) {
        if (a.position != b.position) return a.position < b.position;
        return members[a.member].name < members[b.member].name;
    });
}

Owners Ring::owners(Position position, std::size_t count) const {
    count = std::min(count, members_);
    auto point = std::partition_point(points_.begin(), points_.end(),
                                      [&](const Point& p) { return p.position < position; });
    Owners found;
    for (std::size_t step = 0; step < points_.size() && found.size() < count; ++step, ++point) {
        if (point == points_.end()) point = points_.begin();
        if (std::find(found.begin(), found.end(), point->member) == found.end())
            found.push_back(point->member);
    }
    return found;
}

std::vector<Position> Ring::boundaries() const {
    std::vector<Position> positions(points_.size());
    std::ranges::transform(points_, positions.begin(), &Point::position);
    return positions;
}

std::vector<double> Ring::shares() const {
    std::vector<double> shares(members_);
    if (points_.empty()) return shares;
    Position previous = points_.back().position;
    for (const Point& point : points_) {
        const Position arc = point.position - previous;  // Wraps around for the first point.
        shares[point.member] += std::ldexp(static_cast<double>(arc), -64);
        previous = point.position;
    }
    return shares;
}

}  // namespace levee::ring
