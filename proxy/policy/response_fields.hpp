#pragma once

#include <string>
#include <string_view>

#include "http/date.hpp"
#include "http/message.hpp"
#include "policy/route.hpp"

/// Which fields of a response clients get, stored or not.
namespace levee::policy {

/// Whether clients do not get the origin's field: it is meant for the proxy, or the route overrides it.
bool is_withheld(std::string_view name, const Rules& rules);

/// The origin's fields that are not withheld, and those that the route sets.
http::Fields fields_for_clients(const http::Response& response, const Rules& rules);

/// Appends the status line and those fields, and a Date if a final response has none.
void write_head(std::string& out, const http::Response& response, const http::Fields& fields,
                const Rules& rules, Time now);

}  // namespace levee::policy
