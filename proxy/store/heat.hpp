#pragma once

#include <string_view>
#include <vector>

#include "net/dice.hpp"
#include "net/loop.hpp"
#include "store/hot_keys.hpp"

namespace levee::store {

/// One worker's sense of which keys are hot. It counts in private and compares notes a few times a second,
/// so a request for a hot key writes nothing that workers share.
class Heat {
public:
    Heat(net::Loop& loop, HotKeys& hot_keys, net::Dice& dice);

    void count(std::string_view key) {
        if (--skip_ == 0) sample(key);
    }

    bool is_hot(std::string_view key);

private:
    void sample(std::string_view key);
    void learn();
    Task<> compare_notes(net::Loop& loop);

    HotKeys& hot_keys_;
    net::Dice& dice_;
    const unsigned sampling_;
    std::uint64_t skip_ = 1;
    sketch::HeavyKeeper sketch_;
    std::vector<ring::Position> hot_;  ///< Sorted.
    std::uint64_t ignitions_ = 0;
};

class SharedTier;

/// Copies each key to its further nodes as it turns hot, and from then on keeps the copies level.
Task<> tend_hot_copies(net::Loop& loop, const HotKeys& hot_keys, SharedTier& shared);

/// How long a copy that exists only because its key is hot lasts without being tended.
Duration hot_copy_life(const config::HotKeys& settings);

}  // namespace levee::store
