#pragma once

#include <optional>
#include <string>

#include "cache/cache.hpp"

namespace levee::writes {

/// What came of one request of the proxy's own.
struct Delivery {
    int status = 0;  ///< 0 if there was no answer.
    origin::Failure failure = origin::Failure::none;
    std::string body;
    std::optional<Duration> retry_after;

    bool accepted() const { return status / 100 == 2; }
    std::string describe() const;
};

Task<Delivery> deliver(cache::Worker& worker, std::size_t origin, std::string request);

/// How long to wait after so many failures: at least as long as the origin asked.
Duration back_off(const Delivery& delivery, std::int64_t attempts, net::Dice& dice);

std::string random_id(net::Dice& dice);

}  // namespace levee::writes
