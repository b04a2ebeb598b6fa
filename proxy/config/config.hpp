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
    std::string host;  ///< A name, an IP address without brackets, or the path of a Unix socket.
    std::uint16_t port = 0;
    bool tls = false;

    bool is_unix() const { return host.starts_with('/'); }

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

/// PEM files. Without `key`, the certificate's file holds that too.
struct Certificate {
    std::string certificate;
    std::string key;

    bool operator==(const Certificate&) const = default;
};

/// For connections to a server. The certificate, if any, is the proxy's own.
struct ClientTls : Certificate {
    std::string ca;    ///< Instead of the system's authorities.
    std::string name;  ///< That the server's certificate must have, instead of its host.

    bool operator==(const ClientTls&) const = default;
};

struct Tls {
    std::optional<Address> listen;
    std::vector<Certificate> certificates;
    bool http2 = true;

    bool operator==(const Tls&) const = default;
};

struct HealthCheck {
    std::string path;  ///< Empty for none.
    std::string host;
    Duration every = 2s;
    Duration timeout = 2s;

    bool operator==(const HealthCheck&) const = default;
};

struct Origin {
    std::vector<Address> servers;
    ClientTls tls;
    HealthCheck health_check;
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
    bool proxy_protocol = false;  ///< From trusted proxies.
    std::size_t max_connections = 65536;
    std::size_t max_target_size = 16 * KiB;
    std::size_t max_head_size = 64 * KiB;
    std::optional<std::uint64_t> max_body_size;
    std::uint64_t max_spool_size = 4 * GiB;  ///< Of all the uploads that are being measured.
    std::string spool_directory = "/var/tmp";
    Duration head_timeout = 15s;  ///< From a request's first byte to the end of its head.
    Duration timeout = 60s;       ///< Between bytes of a body, either way.
    Duration idle_timeout = 75s;
    Duration drain_delay = 0s;     ///< From SIGTERM until the listeners close.
    Duration drain_timeout = 30s;  ///< For open requests after SIGTERM.
};

struct Admin {
    Address listen{"127.0.0.1", 8081};
    std::string token;
};

struct RedisNode {
    static constexpr unsigned max_weight = 100;

    std::string name;
    Address address;
    std::string user;
    std::string password;
    unsigned database = 0;
    unsigned weight = 1;

    /// Without the password.
    std::string url() const;

    bool operator==(const RedisNode&) const = default;
};

struct Redis {
    std::vector<RedisNode> nodes;
    std::vector<RedisNode> cluster;  ///< Its seeds, instead of `nodes`.
    ClientTls tls;
    std::size_t copies = 1;
    std::string key_namespace = "levee";
    Duration timeout = 250ms;  ///< Of silence from a node that owes an answer.
    Duration probe_every = 1s;
    Duration lease = 1500ms;
    std::size_t max_queue_size = 16 * MiB;  ///< Of unsent commands, for each node and worker.

    bool operator==(const Redis&) const = default;
};

struct Etcd {
    std::vector<Address> endpoints;
    std::string user;
    std::string password;
    ClientTls tls;
    Duration timeout = 2s;
    Duration lease = 3s;  ///< Of the proxy that drives a ring change.

    bool operator==(const Etcd&) const = default;
};

struct Resharding {
    double copy_rate = 20'000;  ///< Keys looked at a second, on each node.
    Duration switch_for = 5s;
    double max_fallback = 0.1;
    Duration fallback_for = 10min;  ///< After a reload, without etcd.

    bool operator==(const Resharding&) const = default;
};

struct HotKeys {
    double threshold = 100;  ///< Requests a second, at this proxy.
    std::size_t copies = 3;
    Duration cool_after = 10s;

    bool operator==(const HotKeys&) const = default;
};

struct Purge {
    std::vector<Network> allow;  ///< Who may purge through the public listener, besides the token's bearers.
    std::string token;
    Duration in_touch_for = 5s;
    Duration timeout = 10s;
    std::size_t max_records = 200'000;     ///< URLs, prefixes and tags in a proxy's table.
    std::uint64_t max_log_size = 4 * MiB;  ///< On each node.
};

struct Writes {
    std::vector<RedisNode> nodes;
    bool syncs_always = false;  ///< The operator's word, for nodes that do not tell.
    Duration timeout = 4s;
    Duration delivery_timeout = 5s;
};

struct Filters {
    double false_positives = 0.01;
    std::size_t max_ids = 100'000'000;  ///< In one request.
    Duration keep_added_for = 10min;

    bool operator==(const Filters&) const = default;
};

enum class LogFormat : std::uint8_t { json, combined };

struct AccessLog {
    std::string path;  ///< Or `stdout`; empty for none.
    LogFormat format = LogFormat::json;
};

/// Everything that the file and the flags say, checked and with the defaults filled in.
struct Config {
    Address listen{"127.0.0.1", 8080};
    Tls tls;
    std::vector<Origin> origins;  ///< The first is `origin`; the rest belong to routes.
    std::size_t workers = 1;
    std::string health_path = "/.levee/health";
    std::vector<Network> trusted_proxies;
    Clients clients;
    Admin admin;
    std::uint64_t memory_size = 256 * MiB;
    Redis redis;
    Etcd etcd;
    Resharding resharding;
    HotKeys hot_keys;
    Purge purge;
    Writes writes;
    Filters filters;
    AccessLog access_log;
    policy::Routes routes;
    std::vector<std::string> internal_paths;  ///< Every route's `flush_to` and `batch_to`.
};

}  // namespace levee::config
