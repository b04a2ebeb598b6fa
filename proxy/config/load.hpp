#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace levee::config {

/// Says where the configuration is wrong and what was expected there.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The command line. A flag overrides the same setting in the file.
struct Flags {
    std::optional<std::string> file;
    std::vector<std::string> origin;
    std::optional<std::string> listen;
    std::optional<std::string> admin;
    std::vector<std::string> redis;
};

/// Throws Error.
Config load(const Flags& flags);

/// Where a command finds a running proxy: in the file, or else in `--admin` and LEVEE_ADMIN_TOKEN. Throws
/// Error.
Admin load_admin(const Flags& flags);

/// The keys and values of one of `redis.nodes`.
using WrittenNode = std::vector<std::pair<std::string, std::string>>;

/// Checks them as in a file, but expands no variables. Throws Error.
std::vector<RedisNode> load_redis_nodes(const std::vector<WrittenNode>& written);

/// Every key that a file may hold, as a path such as `redis.nodes.weight`.
std::vector<std::string> known_keys();

}  // namespace levee::config
