#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "http/date.hpp"
#include "policy/route.hpp"

namespace levee::config {

using namespace std::chrono_literals;

inline constexpr std::uint64_t KiB = 1024;
inline constexpr std::uint64_t MiB = 1024 * KiB;
inline constexpr std::uint64_t GiB = 1024 * MiB;
inline constexpr std::uint64_t TiB = 1024 * GiB;

struct Address {
    std::string host;  ///< A name or an IP address, without brackets.
    std::uint16_t port = 0;

    /// `host:port`, with brackets around an IPv6 address.
    std::string text() const;

    bool operator==(const Address&) const = default;
};

/// An IP address in IPv6 form; IPv4 addresses are mapped into it.
using IpAddress = std::array<unsigned char, 16>;

struct Network {
    IpAddress address{};
    unsigned prefix_bits = 128;

    bool contains(const IpAddress& other) const;
};

struct Origin {
    std::vector<Address> servers;
    std::size_t max_concurrent = 256;  ///< Fills that wait for their head.
    std::size_t max_queued = 4096;     ///< Fills that wait for their turn.
    Duration queue_timeout = 5s;
    std::size_t max_passed = 8192;  ///< Passed requests, and bodies still arriving.
    Duration connect_timeout = 5s;
    Duration timeout = 60s;        ///< For a response's head, and between bytes either way.
    Duration stream_timeout = 1h;  ///< Of silence, in an event stream or a tunnel.
    Duration idle_timeout = 30s;   ///< Of a pooled connection.

    bool operator==(const Origin&) const = default;
};

struct Clients {
    std::size_t max_connections = 65536;
    std::size_t max_target_size = 16 * KiB;
    std::size_t max_head_size = 64 * KiB;
    std::optional<std::uint64_t> max_body_size;
    std::uint64_t max_spool_size = 4 * GiB;  ///< Of all the uploads that are being measured.
    std::string spool_directory = "/var/tmp";
    Duration head_timeout = 15s;  ///< From a request's first byte to the end of its head.
    Duration timeout = 60s;       ///< Between bytes of a body, either way.
    Duration idle_timeout = 75s;
    Duration drain_timeout = 30s;  ///< For open requests after SIGTERM.
};

struct Admin {
    Address listen{"127.0.0.1", 8081};
    std::string token;
};

struct RedisNode {
    std::string name;
    Address address;
    std::string user;
    std::string password;
    unsigned database = 0;
    unsigned weight = 1;

    /// Without the password.
    std::string url() const;
};

struct Redis {
    std::vector<RedisNode> nodes;
    std::size_t copies = 1;
    std::string key_namespace = "levee";
    Duration timeout = 250ms;  ///< Of silence from a node that owes an answer.
    Duration probe_every = 1s;
    Duration lease = 1500ms;
    std::size_t max_queue_size = 16 * MiB;  ///< Of unsent commands, for each node and worker.
};

struct HotKeys {
    double threshold = 100;  ///< Requests a second, at this proxy.
    std::size_t copies = 3;
    Duration cool_after = 10s;
};

struct Purge {
    std::vector<Network> allow;  ///< Who may purge through the public listener, besides the token's bearers.
    std::string token;
    Duration in_touch_for = 5s;
    Duration timeout = 10s;
    std::size_t max_records = 200'000;     ///< URLs, prefixes and tags in a proxy's table.
    std::uint64_t max_log_size = 4 * MiB;  ///< On each node.
};

/// Everything that the file and the flags say, checked and with the defaults filled in.
struct Config {
    Address listen{"127.0.0.1", 8080};
    std::vector<Origin> origins;  ///< The first is `origin`; the rest belong to routes.
    std::size_t workers = 1;
    std::string health_path = "/.levee/health";
    std::vector<Network> trusted_proxies;
    Clients clients;
    Admin admin;
    std::uint64_t memory_size = 256 * MiB;
    Redis redis;
    HotKeys hot_keys;
    Purge purge;
    policy::Routes routes;
};

}  // namespace levee::config
