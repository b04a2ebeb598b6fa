#include "policy/inquiry.hpp"

#include "policy/cache_control.hpp"
#include "policy/cookies.hpp"
#include "policy/credentials.hpp"
#include "policy/key.hpp"
#include "policy/request_fields.hpp"

namespace levee::policy {
namespace {

using http::Field;

/// One request's fields, each looked at once.
class Examination {
public:
    explicit Examination(Inquiry& inquiry) : inquiry_(inquiry), rules_(inquiry.route->rules) {}

    /// Notes what the field means, and returns whether it may stay.
    bool admit(const Field& field) {
        const Role role = role_of(field.name);
        if (role == Role::forbidden || overrides_request_field(rules_, field.name)) return false;
        // A trusted proxy replaces the proper spelling only, and passes a client's disguised one through.
        if (needs_trust(role) && (!inquiry_.peer.trusted || is_disguised(field.name))) return false;
        if (role != Role::ordinary) note(role, field);
        return true;
    }

    /// In the order of the rules, since clients differ in the order of their fields.
    void add_key_headers() {
        for (const std::string& name : rules_.key_headers) {
            if (name == "cookie") continue;
            for (const Field& field : inquiry_.request.fields) {
                if (same_field(field.name, name)) add_to_variant(field.name, field.value);
            }
        }
    }

    std::string_view scheme() const {
        return !scheme_.empty() ? scheme_ : inquiry_.peer.secure ? "https" : "http";
    }

    Bypass bypass(const Routing& routing) const {
        const http::Request& request = inquiry_.request;
        if (request.method != "GET" && !inquiry_.is_head()) return Bypass::method;
        if (!request.upgrade.empty()) return Bypass::upgrade;
        if (routing.ambiguous) return Bypass::ambiguous_path;
        if (routing.bypass) return Bypass::route;
        if (request.framing.has_body()) return Bypass::request_body;
        return bypass_;
    }

    Demands demands() const {
        const http::Fields& fields = inquiry_.request.fields;
        if (!has_cache_control_)
            return {.no_cache = rules_.client_cache_control && fields.lists("pragma", "no-cache")};
        const Directives asked = read_cache_control(fields);
        const bool no_transform = fields.lists("cache-control", "no-transform");
        if (!rules_.client_cache_control)
            return {.no_store = asked.no_store,
                    .only_if_cached = asked.only_if_cached,
                    .no_transform = no_transform};
        return {asked.no_store,  asked.only_if_cached, asked.no_cache, asked.max_age,
                asked.min_fresh, asked.max_stale,      no_transform};
    }

private:
    void note(Role role, const Field& field) {
        switch (role) {
            case Role::cookie: note_cookies(field.value); break;
            case Role::authorization:
                if (counts_authorization(rules_)) note_credentials(Credentials::authorization);
                break;
            case Role::cache_control: has_cache_control_ = true; break;
            case Role::condition: inquiry_.conditional = true; break;
            case Role::range: inquiry_.ranged = inquiry_.request.method == "GET"; break;
            case Role::precondition: bypass_ = Bypass::precondition; break;
            case Role::method_override: bypass_ = Bypass::method_override; break;
            case Role::forwarded_proto: note_scheme(field.value); break;
            case Role::forwarded: note_forwarded(field.value); break;
            case Role::link_building:
                add_to_variant(field.name, field.value);
                [[fallthrough]];  // X-Forwarded-User is one of these.
            case Role::unknown:
                if (is_credential_header(field.name, rules_))
                    note_credentials(Credentials::credential_header);
                break;
            default: break;
        }
    }

    void note_credentials(Credentials credentials) {
        if (inquiry_.anonymous()) inquiry_.credentials = credentials;
    }

    void note_cookies(std::string_view line) {
        const bool all_keyed = is_key_header("cookie", rules_);
        each_cookie(line, [&](const Cookie& cookie) {
            const CookieKind kind = kind_of_cookie(cookie.name, rules_);
            if (kind == CookieKind::ignored) {
                inquiry_.trimmed = true;
            } else if (kind == CookieKind::keyed || all_keyed) {
                add_to_variant("cookie", cookie.text);
            } else {
                note_credentials(Credentials::cookie);
            }
        });
    }

    /// The first in a chain of proxies is the one that the client spoke to.
    void note_scheme(std::string_view schemes) {
        if (scheme_.empty())
            scheme_ = http::is_one_of(http::take_item(schemes), "https", "wss") ? "https" : "http";
    }

    /// Quotes mean nothing here, so that no reading of them can hide a host from the variant.
    void note_forwarded(std::string_view elements) {
        while (!elements.empty()) {
            for (std::string_view pairs = http::take_until(elements, ','); !pairs.empty();) {
                const std::string_view pair = http::trim(http::take_until(pairs, ';'));
                if (!http::istarts_with(pair, "for=") && !http::istarts_with(pair, "by="))
                    add_to_variant("forwarded", pair);
            }
        }
    }

    void add_to_variant(std::string_view name, std::string_view value) {
        http::append_lower(inquiry_.route_variant, name);
        inquiry_.route_variant.append("=").append(value).append("\n");
    }

    Inquiry& inquiry_;
    const Rules& rules_;
    std::string_view scheme_;
    Bypass bypass_ = Bypass::none;
    bool has_cache_control_ = false;
};

}  // namespace

void examine(Inquiry& inquiry, const Routes& routes) {
    http::Request& request = inquiry.request;
    const Routing routing = find_route(routes, request.host, request.path());
    inquiry.route = routing.route;
    inquiry.route_variant.clear();
    inquiry.credentials = Credentials::none;
    inquiry.conditional = inquiry.ranged = inquiry.trimmed = false;

    Examination examination(inquiry);
    request.fields.erase_if([&](const Field& field) { return !examination.admit(field); });
    examination.add_key_headers();
    inquiry.bypass = examination.bypass(routing);
    inquiry.demands = examination.demands();

    make_key(inquiry.key, {examination.scheme(), request.host, request.target}, routing.route->rules);
    inquiry.trimmed = inquiry.trimmed || split_key(inquiry.key).target != request.target;
}

}  // namespace levee::policy
