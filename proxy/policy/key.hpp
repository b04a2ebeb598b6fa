#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "http/message.hpp"
#include "http/url.hpp"
#include "policy/inquiry.hpp"
#include "policy/route.hpp"

namespace levee::policy {

using KeyParts = http::Url;

/// Replaces `key` with the key of this URL under these rules.
void make_key(std::string& key, const KeyParts& url, const Rules& rules);

KeyParts split_key(std::string_view key);

/// The keys that this answer to an unsafe request outdates, in both schemes: its target's, and those of a
/// Location and Content-Location on the same host. None unless the answer is a success.
std::vector<std::string> outdated_keys(const Inquiry& inquiry, const http::Response& response,
                                       const Routes& routes);

}  // namespace levee::policy
