#pragma once

#include "config/config.hpp"
#include "config/value.hpp"

/// Readers of addresses and URLs. None of them looks a name up.
namespace levee::config {

std::optional<IpAddress> parse_ip(std::string_view written);

/// `IP:port`, `[IPv6]:port`, `localhost:port`, `:port` for every interface, or a port alone for loopback.
/// The host comes out as an IP address.
Address read_listen_address(const Value& value);

/// `http[s]://host[:port]`, `host:port` or `unix:/path`.
Address read_origin_url(const Value& value);

/// `redis[s]://[[user]:password@]host[:port][/database]` or `host:port`. Leaves the name and the weight
/// alone.
void read_redis_url(const Value& value, RedisNode& node);

/// An IP address, or a range in CIDR notation.
Network read_network(const Value& value);

bool is_loopback(const Address& address);

}  // namespace levee::config
