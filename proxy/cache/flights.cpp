#include "cache/flights.hpp"

#include <algorithm>

#include <boost/range/iterator_range_core.hpp>
#include <xxhash.h>

namespace levee::cache {

using boost::make_iterator_range;

std::uint64_t Flights::hash_of(std::string_view key) const {
    return XXH3_64bits_withSeed(key.data(), key.size(), seed_);
}

std::shared_ptr<Flight> Flights::board(Seat* seat, const Boarding& boarding) {
    const policy::Inquiry& inquiry = boarding.inquiry;
    const std::uint64_t hash = hash_of(inquiry.key);
    Shard& shard = shard_of(hash);
    const std::scoped_lock lock(shard.mutex);
    if (!boarding.alone) {
        for (const auto& [_, flight] : make_iterator_range(shard.flights.equal_range(hash))) {
            if (flight->inquiry().key == inquiry.key && flight->admit(seat, inquiry, boarding.vary))
                return nullptr;
        }
    }
    auto flight = std::make_shared<Flight>(inquiry, boarding.vary, boarding.known, !boarding.alone);
    if (seat != nullptr) flight->seat_leader(*seat);
    shard.flights.emplace(hash, flight.get());
    return flight;
}

void Flights::remove(const Flight& flight) {
    const std::uint64_t hash = hash_of(flight.inquiry().key);
    Shard& shard = shard_of(hash);
    const std::scoped_lock lock(shard.mutex);
    const auto [first, last] = shard.flights.equal_range(hash);
    shard.flights.erase(std::find_if(first, last, [&](const auto& pair) { return pair.second == &flight; }));
}

void Flights::outdate(std::string_view key) {
    const std::uint64_t hash = hash_of(key);
    ++generations_[hash % generations_.size()];
    Shard& shard = shard_of(hash);
    const std::scoped_lock lock(shard.mutex);
    for (const auto& [_, flight] : make_iterator_range(shard.flights.equal_range(hash))) {
        if (flight->inquiry().key == key) flight->outdate();
    }
}

}  // namespace levee::cache
