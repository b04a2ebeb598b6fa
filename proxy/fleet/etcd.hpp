#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include <boost/json/value.hpp>

#include "net/health.hpp"
#include "origin/call.hpp"

namespace levee::fleet {

/// A client of etcd's JSON gateway, on one loop. A call that one endpoint fails goes to the next; if all fail
/// it gives nothing, and `health` says why.
class Etcd {
public:
    struct Value {
        std::string bytes;
        std::int64_t revision = 0;  ///< Of its last change; 0 if there is no such key.
        std::int64_t read_at = 0;   ///< The revision of the whole store.
    };

    Etcd(net::Loop& loop, const config::Etcd& settings);

    Task<std::optional<Value>> get(std::string key);

    /// Compare and swap: puts the value if the key's revision is that one. A lease, if any, takes the key
    /// with it.
    Task<bool> replace(std::string key, std::int64_t revision, std::string value, std::int64_t lease = 0);

    Task<> put(std::string key, std::string value, std::int64_t lease);

    /// 0 if none was granted.
    Task<std::int64_t> grant(Duration life);
    Task<bool> keep_alive(std::int64_t lease);
    Task<> revoke(std::int64_t lease);

    /// Returns when the key has changed since that revision, or may have: history was compacted, the watch
    /// broke, or it has been silent for long enough to doubt it.
    Task<> await_change(std::string key, std::int64_t since);

    net::Health health{"etcd", "fails", "works"};

private:
    struct Endpoint {
        Endpoint(net::Loop& loop, const config::Origin& settings)
            : server(0, settings, "etcd endpoint"), pool(loop, server) {}

        origin::Origin server;
        origin::Pool pool;
    };

    origin::Call prepare(std::string_view path, const boost::json::object& body);
    Task<std::optional<boost::json::value>> post(std::string_view path, boost::json::object body);
    Task<std::optional<boost::json::value>> post_here(std::string_view path, const boost::json::object& body);
    Task<bool> log_in();

    net::Loop& loop_;
    const config::Etcd& settings_;
    std::deque<Endpoint> endpoints_;
    std::size_t current_ = 0;
    std::string token_;
    std::string error_;
};

}  // namespace levee::fleet
