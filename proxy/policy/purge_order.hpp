#pragma once

#include <string>
#include <vector>

#include "http/message.hpp"

namespace levee::policy {

/// What somebody asks to have purged. A URL or a prefix is absolute, or a path, which means on every host.
struct PurgeOrder {
    std::vector<std::string> urls;
    std::vector<std::string> prefixes;
    std::vector<std::string> tags;
    bool all = false;
    bool soft = false;
};

/// PURGE, BAN and PURGEKEYS.
bool is_purge_method(std::string_view method);

/// Reads such a request as the purge plugins of other caches send it. Returns why it cannot be honoured, or
/// nothing.
std::string read_purge_request(const http::Request& request, PurgeOrder& order);

}  // namespace levee::policy
