#include "policy/request_fields.hpp"

#include <algorithm>
#include <array>

#include "http/text.hpp"

namespace levee::policy {
namespace {

struct KnownField {
    std::string_view name;
    Role role = Role::unknown;
};

constexpr KnownField known_fields[] = {
    {"accept", Role::ordinary},
    {"accept-language", Role::ordinary},
    {"idempotency-key", Role::ordinary},
    {"priority", Role::ordinary},
    {"referer", Role::ordinary},
    {"upgrade-insecure-requests", Role::ordinary},
    {"user-agent", Role::ordinary},

    {"cookie", Role::cookie},
    {"authorization", Role::authorization},
    {"accept-encoding", Role::accept_encoding},
    {"cache-control", Role::cache_control},
    {"pragma", Role::pragma},
    {"if-none-match", Role::condition},
    {"if-modified-since", Role::condition},
    {"if-match", Role::precondition},
    {"if-unmodified-since", Role::precondition},
    {"range", Role::range},
    {"if-range", Role::if_range},
    {"x-http-method", Role::method_override},
    {"x-http-method-override", Role::method_override},
    {"x-method-override", Role::method_override},

    // CGI turns the first into HTTP_PROXY. The second would have the origin send markup that nobody expands.
    {"proxy", Role::forbidden},
    {"surrogate-capability", Role::forbidden},

    {"forwarded", Role::forwarded},
    {"x-forwarded-for", Role::forwarded_for},
    {"x-forwarded-proto", Role::forwarded_proto},

    {"cf-connecting-ip", Role::client_address},
    {"client-ip", Role::client_address},
    {"fastly-client-ip", Role::client_address},
    {"forwarded-for", Role::client_address},
    {"true-client-ip", Role::client_address},
    {"x-client-ip", Role::client_address},
    {"x-cluster-client-ip", Role::client_address},
    {"x-envoy-external-address", Role::client_address},
    {"x-forwarded", Role::client_address},
    {"x-original-forwarded-for", Role::client_address},
    {"x-originating-ip", Role::client_address},
    {"x-real-ip", Role::client_address},
    {"x-remote-addr", Role::client_address},
    {"x-remote-ip", Role::client_address},

    {"cf-visitor", Role::link_building},
    {"cloudfront-forwarded-proto", Role::link_building},
    {"front-end-https", Role::link_building},
    {"x-arr-ssl", Role::link_building},
    {"x-envoy-original-path", Role::link_building},
    {"x-host", Role::link_building},
    {"x-http-host-override", Role::link_building},
    {"x-original-host", Role::link_building},
    {"x-original-uri", Role::link_building},
    {"x-original-url", Role::link_building},
    {"x-rewrite-url", Role::link_building},
    {"x-scheme", Role::link_building},
    {"x-script-name", Role::link_building},
    {"x-url-scheme", Role::link_building},
};

constexpr bool stands_for_dash(char c) {
    return c == '_' || c == '.';
}

constexpr auto folded_bytes = [] {
    std::array<unsigned char, 256> bytes{};
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const auto c = static_cast<char>(i);
        bytes[i] = static_cast<unsigned char>(stands_for_dash(c) ? '-' : http::lower(c));
    }
    return bytes;
}();

constexpr std::size_t fold(char c) {
    return folded_bytes[static_cast<unsigned char>(c)];
}

constexpr std::size_t slot_count = 256;

constexpr std::size_t first_slot(std::string_view name) {
    return (name.size() * 37 + fold(name.front()) * 11 + fold(name.back())) % slot_count;
}

/// The known fields in a hash table with linear probing.
constexpr auto slots = [] {
    std::array<const KnownField*, slot_count> table{};
    std::array<bool, slot_count> taken{};
    for (const KnownField& field : known_fields) {
        std::size_t slot = first_slot(field.name);
        while (taken[slot]) slot = (slot + 1) % slot_count;
        taken[slot] = true;
        table[slot] = &field;
    }
    return table;
}();

bool has_prefix(std::string_view name, std::string_view prefix) {
    return same_field(name.substr(0, prefix.size()), prefix);
}

}  // namespace

Role role_of(std::string_view name) {
    if (name.empty()) return Role::unknown;
    if (has_prefix(name, "sec-")) return Role::ordinary;
    for (std::size_t slot = first_slot(name); slots[slot] != nullptr; slot = (slot + 1) % slot_count) {
        if (same_field(name, slots[slot]->name)) return slots[slot]->role;
    }
    return has_prefix(name, "x-forwarded-") ? Role::link_building : Role::unknown;
}

bool same_field(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    // Most bytes are the same as they are.
    for (std::size_t at = 0; at < a.size(); ++at) {
        if (a[at] != b[at] && fold(a[at]) != fold(b[at])) return false;
    }
    return true;
}

bool is_disguised(std::string_view name) {
    return std::ranges::any_of(name, stands_for_dash);
}

bool overrides_request_field(const Rules& rules, std::string_view name) {
    const auto is_it = [name](std::string_view other) { return same_field(name, other); };
    return std::ranges::any_of(rules.request_headers.remove, is_it) ||
           std::ranges::any_of(rules.request_headers.set,
                               [&](const auto& field) { return is_it(field.first); });
}

}  // namespace levee::policy
