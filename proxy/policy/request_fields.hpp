#pragma once

#include <cstdint>
#include <string_view>

#include "policy/route.hpp"

namespace levee::policy {

/// What a request field means to a cache.
enum class Role : std::uint8_t {
    unknown,
    ordinary,  ///< Known to be no credential.
    cookie,
    authorization,
    accept_encoding,
    cache_control,
    pragma,
    condition,
    precondition,
    range,
    if_range,
    method_override,
    forbidden,  ///< It never reaches the origin.

    // Backends believe the rest, so only a trusted proxy may send them.
    client_address,
    forwarded_for,
    forwarded,
    forwarded_proto,
    link_building,
};

Role role_of(std::string_view name);

constexpr bool needs_trust(Role role) {
    return role >= Role::client_address;
}

constexpr bool tells_client_address(Role role) {
    return role == Role::client_address || role == Role::forwarded_for || role == Role::forwarded;
}

/// Whether a backend may take two names for one: CGI and its heirs cannot tell `-` from `_`, nor PHP from
/// `.`.
bool same_field(std::string_view a, std::string_view b);

/// Whether the name is spelled with such a stand-in for `-`.
bool is_disguised(std::string_view name);

/// Whether the rules remove a request field, or set it to a value of their own.
bool overrides_request_field(const Rules& rules, std::string_view name);

}  // namespace levee::policy
