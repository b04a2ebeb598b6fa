#pragma once

#include <string_view>

#include "http/names.hpp"

namespace levee::origin {

/// Why the origin gave no response.
LEVEE_NAMED_ENUM(Failure, none, origin_unreachable, origin_closed, origin_bad_response, origin_timeout,
                 origin_busy)

constexpr int status_of(Failure failure) {
    if (failure == Failure::origin_timeout) return 504;
    return failure == Failure::origin_busy ? 503 : 502;
}

/// For the client, who is told the cause but not where the origin is.
constexpr std::string_view describe(Failure failure) {
    switch (failure) {
        case Failure::none: break;
        case Failure::origin_unreachable: return "The origin server cannot be reached.";
        case Failure::origin_closed: return "The origin server closed the connection before it had answered.";
        case Failure::origin_bad_response: return "The origin server's answer is not valid HTTP.";
        case Failure::origin_timeout: return "The origin server did not answer in time.";
        case Failure::origin_busy:
            return "The origin server has too many requests to answer. Try again shortly.";
    }
    return {};
}

}  // namespace levee::origin
