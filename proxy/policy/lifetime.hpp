#pragma once

#include <optional>

#include "http/date.hpp"
#include "http/message.hpp"
#include "policy/cache_control.hpp"
#include "policy/storability.hpp"

/// How old a response is and how long it stays fresh (RFC 9111, 4.2). No result exceeds `longest_span`.
namespace levee::policy {

/// Its age on arrival.
Duration initial_age(const http::Response& response, Timing timing);

/// The lifetime that its directives or its Expires state.
std::optional<Duration> stated_lifetime(const http::Response& response, const Directives& directives,
                                        Time now);

/// A tenth of the time since it was last modified, up to a minute.
std::optional<Duration> heuristic_lifetime(const http::Response& response, Time now);

}  // namespace levee::policy
