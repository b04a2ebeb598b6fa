#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "http/date.hpp"

namespace levee::policy {

struct CounterRules {
    std::string flush_to;
    std::string host;  ///< Of the flush. Empty for the origin's own.
    Duration every = std::chrono::seconds(1);
    std::size_t shards = 8;
    std::size_t max_keys = 100'000;  ///< With increments to flush, on each node.
    Duration keep_for = std::chrono::minutes(1);
};

struct QueueRules {
    double rate = 200;  ///< Requests a second to the origin, from the whole fleet.
    std::string batch_to;
    std::string host;  ///< Of a batch.
    std::size_t batch_size = 500;
    std::uint64_t max_body_size = std::uint64_t{64} << 10;
    std::uint64_t max_backlog = std::uint64_t{256} << 20;  ///< On each node.
    std::size_t max_attempts = 20;
};

/// What a route does with a POST, other than pass it on.
struct WriteRules {
    std::optional<CounterRules> counter;
    std::optional<QueueRules> queue;
    std::string authorize;
    Duration authorize_for = std::chrono::seconds(10);

    bool buffers() const { return counter || queue; }
};

}  // namespace levee::policy
