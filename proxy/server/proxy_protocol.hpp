#pragma once

#include <optional>
#include <string_view>

#include "config/config.hpp"

namespace levee::server {

/// What a balancer says ahead of a connection's bytes, in version 1 or 2 of the PROXY protocol.
struct ProxyHeader {
    enum class State : std::uint8_t { partial, malformed, whole };

    State state = State::partial;
    std::size_t size = 0;
    std::optional<config::IpAddress> client;  ///< None if it speaks for itself, as in a health check.
};

ProxyHeader parse_proxy_header(std::string_view bytes);

}  // namespace levee::server
