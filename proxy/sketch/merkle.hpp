#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace levee::sketch {

/// Finds where the copies of a Merkle tree differ, from the root down, reading only below what differs.
///
/// A branch is named by the first hex digits of the positions under it, so the root's name is empty. Its
/// digest is the sum of those of its keys, and 0 if it has none.
class MerkleWalk {
public:
    static constexpr std::size_t depth = 3;

    /// The branches whose digests are wanted next. None once the walk is over.
    const std::vector<std::string>& wanted() const { return wanted_; }

    /// Takes those digests from each copy, in that order.
    void compare(const std::vector<std::vector<std::int64_t>>& copies);

    struct Leaf {
        std::string name;
        std::vector<std::size_t> holders;  ///< The copies that have any keys in it.
    };
    const std::vector<Leaf>& differing() const { return differing_; }

private:
    std::vector<std::string> wanted_{""};
    std::vector<Leaf> differing_;
};

}  // namespace levee::sketch
