#include "sketch/merkle.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace levee::sketch {

void MerkleWalk::compare(const std::vector<std::vector<std::int64_t>>& copies) {
    const std::vector<std::string> branches = std::exchange(wanted_, {});
    for (std::size_t index = 0; index < branches.size(); ++index) {
        if (std::ranges::all_of(copies,
                                [&](const auto& digests) { return digests[index] == copies.front()[index]; }))
            continue;
        if (branches[index].size() < depth) {
            for (const char digit : std::string_view("0123456789abcdef"))
                wanted_.push_back(branches[index] + digit);
            continue;
        }
        Leaf& leaf = differing_.emplace_back(Leaf{branches[index]});
        for (std::size_t copy = 0; copy < copies.size(); ++copy) {
            if (copies[copy][index] != 0) leaf.holders.push_back(copy);
        }
    }
}

}  // namespace levee::sketch
