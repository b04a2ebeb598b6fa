#include "sketch/id_filter.hpp"

#include <algorithm>

namespace levee::sketch {
namespace {

constexpr std::size_t least_capacity = 4096;

/// The rates of the added layers are a geometric series that sums to less than the other half.
constexpr double first_share = 0.09;
constexpr double tightening = 0.8;

}  // namespace

BloomFilter IdFilter::load(std::span<const std::uint64_t> ids, double false_positive_rate) {
    BloomFilter filter(ids.size(), false_positive_rate / 2);
    for (const std::uint64_t id : ids) filter.add(id);
    return filter;
}

IdFilter::IdFilter(BloomFilter loaded, double false_positive_rate)
    : next_rate_(false_positive_rate * first_share),
      next_capacity_(std::max(least_capacity, loaded.size_in_bytes() / 64)) {
    layers_.push_back(std::move(loaded));
}

void IdFilter::add(std::uint64_t id) {
    if (may_contain(id)) return;
    if (room_ == 0) {
        layers_.emplace_back(next_capacity_, next_rate_);
        room_ = next_capacity_;
        next_capacity_ *= 2;
        next_rate_ *= tightening;
    }
    layers_.back().add(id);
    --room_;
}

bool IdFilter::may_contain(std::uint64_t id) const {
    return std::ranges::any_of(layers_, [id](const BloomFilter& layer) { return layer.may_contain(id); });
}

std::size_t IdFilter::size_in_bytes() const {
    std::size_t size = 0;
    for (const BloomFilter& layer : layers_) size += layer.size_in_bytes();
    return size;
}

}  // namespace levee::sketch
