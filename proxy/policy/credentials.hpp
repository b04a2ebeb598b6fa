#pragma once

#include <string_view>

#include "policy/route.hpp"

namespace levee::policy {

/// Whether a header's name contains a word such as `auth` or `token`.
bool suggests_credential(std::string_view name);

/// Whether each value of this header gets an entry of its own.
bool is_key_header(std::string_view name, const Rules& rules);

/// Whether a header with no other role could tell the origin who is asking, under these rules.
bool is_credential_header(std::string_view name, const Rules& rules);

/// Authorization is a credential unless the rules name it in full: a wildcard must not take it by accident.
bool counts_authorization(const Rules& rules);

}  // namespace levee::policy
