#pragma once

#include <string>
#include <string_view>

#include "http/message.hpp"
#include "policy/inquiry.hpp"

namespace levee::policy {

/// The request fields that select this response: lower case, sorted, joined by commas. Accept-Encoding is not
/// among them, because a shared fetch always asks for the same coding.
std::string vary_of(const http::Response& response);

/// Whether no other client could match it: it varies on `*`, on the client's address, or on what is no name.
bool varies_on_anything(const http::Response& response);

/// Replaces `variant` with the request's normalised values of those fields, after its `route_variant`.
/// Two requests may share a response exactly when these are equal. Reusing `variant` allocates nothing.
void make_variant(std::string& variant, std::string_view vary, const Inquiry& inquiry);

}  // namespace levee::policy
