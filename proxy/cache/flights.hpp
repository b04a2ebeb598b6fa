#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "cache/flight.hpp"

namespace levee::cache {

/// Every flight of the process, by key.
class Flights {
public:
    struct Boarding {
        const policy::Inquiry& inquiry;
        std::string_view vary;  ///< As far as the request knows it.
        Found known;            ///< What a new flight is to improve on.
        bool alone = false;     ///< It neither joins nor can be joined.
    };

    explicit Flights(std::uint64_t seed) : seed_(seed) {}

    /// Puts the seat, if there is one, on a flight for its variant. Returns that flight if it is new: the
    /// caller must then start its fill.
    std::shared_ptr<Flight> board(Seat* seat, const Boarding& boarding);

    void remove(const Flight& flight);
    void outdate(std::string_view key);

    /// Changes whenever this key is outdated, and now and then when another is.
    std::uint32_t generation(std::string_view key) const {
        return generations_[hash_of(key) % generations_.size()];
    }

private:
    struct alignas(64) Shard {
        std::mutex mutex;
        std::unordered_multimap<std::uint64_t, Flight*> flights;
    };

    std::uint64_t hash_of(std::string_view key) const;
    Shard& shard_of(std::uint64_t hash) { return shards_[(hash >> 32) % shards_.size()]; }

    const std::uint64_t seed_;
    std::array<Shard, 64> shards_;
    std::array<std::atomic<std::uint32_t>, 16384> generations_{};
};

}  // namespace levee::cache
