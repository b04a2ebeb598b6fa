#pragma once

#include <string>
#include <vector>

#include "kit/proxy.hpp"

/// Ways to bring the cache into a state, and to look at it without changing it.
namespace kit {

/// A handler that gives these responses one after another, and the last one from then on.
Origin::Handler in_turn(std::vector<Response> responses);

/// A 200 with the ETag "v1" whose life ended 100 seconds before it arrives, so that no test waits for that.
Response long_expired(const std::string& more_directives = "", std::string body = "old");

enum class Tier { memory, redis };

/// `settings` must be YAML in block style, without `memory`.
Proxy proxy_with_only(Tier tier, const Origin& origin, const Redis& redis, const std::string& settings = "");

/// Asks for the target, and returns once the fill has stored what it will in Redis and given up its lease.
Response fill(const Proxy& proxy, const Redis& redis, const std::string& target, const Fields& fields = {});

/// Whether the proxy can answer without the origin.
bool is_cached(const Proxy& proxy, const std::string& target, Fields fields = {});

/// The proxy needs `without_early_refresh`, or asking would renew the entry.
void await_expiry(const Proxy& proxy, const std::string& target);
inline const std::string without_early_refresh = "cache: {early_refresh: false}";

}  // namespace kit
