#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/date.hpp"
#include "http/message.hpp"
#include "policy/inquiry.hpp"

/// Heads as they leave the proxy. Each function appends a start line and fields, but no framing fields and no
/// empty line: those belong to the connection.
namespace levee::policy {

/// The client's own request, with X-Forwarded-*, Via and the route's headers. `default_host` is for a client
/// that sent no Host.
void write_passed_request(std::string& out, const Inquiry& inquiry, std::string_view default_host);

/// The GET that fetches a response for everybody: the key's URL, no ignored cookies, none of the client's
/// conditions, ranges or cache directives, and `Accept-Encoding: identity`.
void write_shared_request(std::string& out, const Inquiry& inquiry, std::string_view default_host);

/// How many more times an OPTIONS or a TRACE may be forwarded, if it says (RFC 9110, 7.6.2).
std::optional<std::uint64_t> forwards_left(const http::Request& request);

/// Appends If-None-Match and If-Modified-Since for the validators of a stored response.
void write_conditions(std::string& out, const http::Response& stored);

/// A response that is not stored, with the route's headers and a Date, and without what is meant for the
/// proxy alone (tags, Surrogate-Control).
void write_passed_response(std::string& out, const http::Response& response, const Rules& rules, Time now);

/// Puts the query parameters that the key left out back on the Location of a redirect within the same host,
/// in a serialised head.
void restore_ignored_query(std::string& head, const Inquiry& inquiry);

}  // namespace levee::policy
