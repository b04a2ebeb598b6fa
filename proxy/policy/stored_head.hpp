#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "http/coding.hpp"
#include "http/date.hpp"
#include "http/message.hpp"
#include "policy/inquiry.hpp"

namespace levee::policy {

/// A response's head in the form that an entry keeps.
struct StoredHead {
    /// The status line and the fields that clients get, ready to send: no framing and no Age, the route's
    /// headers applied, and a Vary that names Accept-Encoding if the body will be compressed.
    std::string shown;
    /// The origin's fields that clients do not get, or get changed, and that revalidation needs.
    std::string hidden;
};

StoredHead make_stored_head(const http::Response& response, const Rules& rules, bool compressible, Time now);

/// The response as the origin sent it, as views of the two parts.
http::Response read_stored_head(std::string_view shown, std::string_view hidden, const Rules& rules);

/// Updates a stored response with the fields of the 304 that validated it (RFC 9111, 3.2).
void apply_not_modified(http::Response& stored, const http::Response& not_modified);

}  // namespace levee::policy
