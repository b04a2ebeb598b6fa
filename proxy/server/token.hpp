#pragma once

#include <string_view>

#include "http/message.hpp"

namespace levee::server {

/// Whether the request has `Authorization: Bearer` and this token. The time taken tells nothing of the token.
bool bears_token(const http::Request& request, std::string_view token);

}  // namespace levee::server
