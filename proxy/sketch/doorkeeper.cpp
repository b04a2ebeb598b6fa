#include "sketch/doorkeeper.hpp"

#include <utility>

namespace levee::sketch {

Doorkeeper::Doorkeeper(std::size_t keys) : keys_(keys), current_(keys, 0.01), previous_(current_) {}

bool Doorkeeper::seen_before(std::uint64_t hash) {
    if (current_.may_contain(hash)) return true;
    const bool seen = previous_.may_contain(hash);
    current_.add(hash);
    if (++added_ >= keys_) rotate();
    return seen;
}

void Doorkeeper::rotate() {
    std::swap(current_, previous_);
    current_.clear();
    added_ = 0;
}

}  // namespace levee::sketch
