#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

namespace levee::ring {

using Position = std::uint64_t;

/// Where a key lies on the ring. It is the same in every process and release.
Position position_of(std::string_view key);

struct Member {
    std::string name;
    unsigned weight = 1;
};

/// Indexes into the members that a ring was made from.
using Owners = boost::container::small_vector<std::size_t, 8>;

/// Consistent hashing. A member's virtual nodes depend only on its own name and weight.
class Ring {
public:
    explicit Ring(std::span<const Member> members);

    /// The first `count` distinct members clockwise from a position, or all if there are fewer.
    Owners owners(Position position, std::size_t count) const;

    /// The share of all positions that each member owns first.
    std::vector<double> shares() const;

    /// The positions of the virtual nodes, in order. Each ends a range whose keys have the same owners.
    std::vector<Position> boundaries() const;

private:
    struct Point {
        Position position;
        std::uint32_t member;
    };
    std::vector<Point> points_;
    std::size_t members_;
};

}  // namespace levee::ring
