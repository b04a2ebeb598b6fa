#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "http/coding.hpp"
#include "http/date.hpp"
#include "http/message.hpp"
#include "http/names.hpp"
#include "policy/route.hpp"

namespace levee::policy {

/// Why a request does not look in the cache at all.
LEVEE_NAMED_ENUM(Bypass, none, method, route, upgrade, request_body, method_override, precondition,
                 ambiguous_path)

/// What could tell the origin who is asking.
LEVEE_NAMED_ENUM(Credentials, none, cookie, authorization, credential_header)

/// Who is at the other end of a client connection.
struct Peer {
    std::string address;
    bool trusted = false;  ///< It is one of `trusted_proxies`.
    bool secure = false;   ///< It speaks TLS.
    bool http2 = false;
};

/// The directives of a request's Cache-Control that its route obeys.
struct Demands {
    bool no_store = false;
    bool only_if_cached = false;
    bool no_cache = false;
    std::optional<Duration> max_age;
    std::optional<Duration> min_fresh;
    std::optional<Duration> max_stale;
    bool no_transform = false;
};

/// A request, and what it means to the cache.
struct Inquiry {
    http::Request request;
    Peer peer;
    std::shared_ptr<const Routes> routes;  ///< Keeps its route alive through a reload.

    // `examine` derives the rest.
    const Route* route = nullptr;
    /// `scheme://host/path?query`: the host in lower case without a default port, the path exactly as sent,
    /// the query as the route wants it.
    std::string key;
    /// The request's values of the route's key headers and cookies, and of what a trusted proxy said that a
    /// backend builds links from. Usually empty.
    std::string route_variant;
    Bypass bypass = Bypass::none;
    Credentials credentials = Credentials::none;
    Demands demands;
    bool conditional = false;  ///< It has If-None-Match or If-Modified-Since.
    bool ranged = false;       ///< It is a GET with a Range.
    bool trimmed = false;      ///< A shared fetch would go without some of its cookies, or with another URL.

    bool is_head() const { return request.method == "HEAD"; }
    bool anonymous() const { return credentials == Credentials::none; }
    std::string_view http_version() const { return peer.http2 ? "2.0" : request.http10 ? "1.0" : "1.1"; }
};

/// Routes the request, drops the fields that must not reach the origin, and derives the rest of the inquiry.
/// Reusing `inquiry` makes this free of allocation.
void examine(Inquiry& inquiry, const Routes& routes);

}  // namespace levee::policy
