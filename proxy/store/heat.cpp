#include "store/heat.hpp"

#include <algorithm>
#include <unordered_map>

#include "store/upkeep.hpp"

namespace levee::store {
namespace {

constexpr Duration tend_every = std::chrono::seconds(1);

}  // namespace

Heat::Heat(net::Loop& loop, HotKeys& hot_keys, net::Dice& dice)
    : hot_keys_(hot_keys), dice_(dice), sampling_(hot_keys.sampling()), sketch_(dice.roll()) {
    loop.spawn(compare_notes(loop));
}

void Heat::sample(std::string_view key) {
    // At random distances, so that no rhythm in the traffic hides a key.
    skip_ = 1 + dice_.roll() % (2 * sampling_ - 1);
    sketch_.add(place_of(key), key);
}

bool Heat::is_hot(std::string_view key) {
    // Another worker may have seen the heat first, and the copies are there from that moment.
    if (hot_keys_.ignitions() != ignitions_) learn();
    return !hot_.empty() && std::ranges::binary_search(hot_, place_of(key));
}

void Heat::learn() {
    ignitions_ = hot_keys_.ignitions();
    hot_.clear();
    for (const HotKey& key : hot_keys_.list(HotKeys::Clock::now())) hot_.push_back(key.position);
    std::ranges::sort(hot_);
}

Task<> Heat::compare_notes(net::Loop& loop) {
    for (;;) {
        co_await loop.sleep(HotKeys::report_period);
        hot_keys_.report(sketch_.drain(), HotKeys::Clock::now());
        learn();
    }
}

Task<> tend_hot_copies(net::Loop& loop, const HotKeys& hot_keys, SharedTier& shared) {
    std::unordered_map<ring::Position, Duration> tended;
    for (;;) {
        co_await loop.sleep(HotKeys::report_period);
        std::erase_if(tended, [&](const auto& pair) { return loop.uptime() - pair.second >= tend_every; });
        const std::vector<HotKey> hot = hot_keys.list(HotKeys::Clock::now());
        for (const HotKey& key : hot) {
            if (!tended.try_emplace(key.position, loop.uptime()).second) continue;
            Holders holders = shared.layout().writers(key.position, true);
            co_await level(shared, key.position, std::move(holders), shared.hot_copy_life);
        }
    }
}

Duration hot_copy_life(const config::HotKeys& settings) {
    return settings.cool_after + 3 * tend_every;
}

}  // namespace levee::store
