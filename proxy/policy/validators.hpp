#pragma once

#include <string_view>

#include "http/date.hpp"
#include "http/message.hpp"

/// A request's conditions against the validators in a stored head (RFC 9110, 13).
namespace levee::policy {

bool is_weak(std::string_view etag);

/// A 304 that names another version does not vouch for the stored one (RFC 9111, 4.3.4).
bool validates(const http::Response& not_modified, const http::Response& stored);

/// Whether If-None-Match, or without it If-Modified-Since, shows that the client has this response.
bool client_has(const http::Fields& request, std::string_view shown, Time now);

/// Whether If-Range is absent, or proves that the client holds part of these very bytes.
bool may_resume(const http::Fields& request, std::string_view shown, Time now);

}  // namespace levee::policy
