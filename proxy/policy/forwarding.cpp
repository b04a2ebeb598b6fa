#include "policy/forwarding.hpp"

#include <algorithm>
#include <vector>

#include "http/head_text.hpp"
#include "http/url.hpp"
#include "policy/cache_control.hpp"
#include "policy/cookies.hpp"
#include "policy/key.hpp"
#include "policy/query.hpp"
#include "policy/request_fields.hpp"
#include "policy/response_fields.hpp"

namespace levee::policy {
namespace {

using http::append_field;
using http::Field;

/// Whether a field of this role asks for something other than the whole, plain, current response.
bool narrows_response(Role role) {
    switch (role) {
        case Role::accept_encoding:
        case Role::cache_control:
        case Role::pragma:
        case Role::condition:
        case Role::precondition:
        case Role::range:
        case Role::if_range: return true;
        default: return false;
    }
}

/// These schemes log in the connection (RFC 4559), and whoever used it next would be taken for this user.
bool logs_in_connection(std::string_view authorization) {
    return http::istarts_with(authorization, "ntlm") || http::istarts_with(authorization, "negotiate");
}

/// A request on its way to the origin. The route has the last word on every field that the proxy adds.
class RequestWriter {
public:
    RequestWriter(std::string& out, const Inquiry& inquiry)
        : out_(out), inquiry_(inquiry), rules_(inquiry.route->rules) {}

    void start(std::string_view method, std::string_view target, std::string_view host) {
        http::append(out_, method, " ", target, " HTTP/1.1\r\n");
        append_field(out_, "Host", route_host().value_or(host));
        if (!inquiry_.request.fields.has("x-forwarded-host")) add("X-Forwarded-Host", host);
    }

    void add(std::string_view name, std::string_view value) {
        if (!overrides_request_field(rules_, name)) append_field(out_, name, value);
    }

    template <class Wanted>
    void copy_client_fields(Wanted wanted) {
        const std::optional<std::uint64_t> forwards = forwards_left(inquiry_.request);
        for (const Field& field : inquiry_.request.fields) {
            const Role role = role_of(field.name);
            if (role == Role::forwarded_for || !wanted(role)) continue;
            if (role == Role::authorization && logs_in_connection(field.value))
                append_field(out_, "Connection", "close");
            if (!forwards || !http::iequals(field.name, "max-forwards"))
                append_field(out_, field.name, field.value);
        }
        if (forwards > 0U) append_field(out_, "Max-Forwards", std::to_string(*forwards - 1));
    }

    template <class Wanted>
    void add_route_fields(Wanted wanted) {
        for (const auto& [name, value] : rules_.request_headers.set) {
            if (!http::iequals(name, "host") && wanted(role_of(name))) append_field(out_, name, value);
        }
    }

    void finish() {
        add_forwarded_for();
        add("Via", std::string(inquiry_.http_version()) + " levee");
    }

private:
    std::optional<std::string_view> route_host() const {
        for (const auto& [name, value] : rules_.request_headers.set) {
            if (http::iequals(name, "host")) return value;
        }
        return std::nullopt;
    }

    void add_forwarded_for() {
        if (overrides_request_field(rules_, "x-forwarded-for")) return;
        out_ += "X-Forwarded-For: ";
        inquiry_.request.fields.each_item(
            "x-forwarded-for", [&](std::string_view address) { http::append(out_, address, ", "); });
        http::append(out_, inquiry_.peer.address, "\r\n");
    }

    std::string& out_;
    const Inquiry& inquiry_;
    const Rules& rules_;
};

bool is_redirect(int status) {
    return (status >= 301 && status <= 303) || status == 307 || status == 308;
}

/// The parameters that the key left out and the location does not have, as they would continue it.
std::string missing_parameters(const Inquiry& inquiry, std::string_view location) {
    std::vector<std::string_view> present;
    each_parameter(location, [&](const Parameter& parameter) { present.push_back(parameter.name); });
    std::ranges::sort(present);

    std::string missing;
    each_parameter(inquiry.request.target, [&](const Parameter& parameter) {
        if (matches_any(inquiry.route->rules.ignore_query, parameter.name) &&
            !std::ranges::binary_search(present, parameter.name)) {
            missing.append("&").append(parameter.text);
        }
    });
    if (!missing.empty() && !location.contains('?')) missing.front() = '?';
    return missing;
}

}  // namespace

void write_passed_request(std::string& out, const Inquiry& inquiry, std::string_view default_host) {
    const http::Request& request = inquiry.request;
    RequestWriter writer(out, inquiry);
    writer.start(request.method, request.target, request.host.empty() ? default_host : request.host);
    const auto all = [](Role) { return true; };
    writer.copy_client_fields(all);
    writer.add_route_fields(all);
    if (!request.fields.has("x-forwarded-proto"))
        writer.add("X-Forwarded-Proto", split_key(inquiry.key).scheme);
    writer.finish();
}

void write_shared_request(std::string& out, const Inquiry& inquiry, std::string_view default_host) {
    const KeyParts url = split_key(inquiry.key);
    RequestWriter writer(out, inquiry);
    writer.start("GET", url.target, url.host.empty() ? default_host : url.host);
    writer.copy_client_fields([](Role role) {
        return !narrows_response(role) && role != Role::cookie && role != Role::forwarded_proto;
    });
    writer.add_route_fields([](Role role) { return !narrows_response(role); });

    std::string cookies;
    append_shared_cookies(cookies, inquiry.request.fields, inquiry.route->rules);
    if (!cookies.empty()) writer.add("Cookie", cookies);
    writer.add("X-Forwarded-Proto", url.scheme);
    writer.add("Surrogate-Capability", surrogate_capability);
    append_field(out, "Accept-Encoding", "identity");
    writer.finish();
}

std::optional<std::uint64_t> forwards_left(const http::Request& request) {
    if (request.method != "OPTIONS" && request.method != "TRACE") return std::nullopt;
    return http::parse_number(request.fields.find("max-forwards").value_or(""));
}

void write_conditions(std::string& out, const http::Response& stored) {
    if (const auto etag = stored.fields.find("etag")) append_field(out, "If-None-Match", *etag);
    if (const auto modified = stored.fields.find("last-modified"))
        append_field(out, "If-Modified-Since", *modified);
}

void write_passed_response(std::string& out, const http::Response& response, const Rules& rules, Time now) {
    write_head(out, response, fields_for_clients(response, rules), rules, now);
}

void restore_ignored_query(std::string& head, const Inquiry& inquiry) {
    if (inquiry.route->rules.ignore_query.empty() || !is_redirect(http::status_in(head))) return;
    const auto location = http::find_field(head, "location");
    if (!location || !http::resolve_on_host(*location, split_key(inquiry.key))) return;

    const std::string_view url = http::before(*location, '#');
    head.insert(static_cast<std::size_t>(url.data() - head.data()) + url.size(),
                missing_parameters(inquiry, url));
}

}  // namespace levee::policy
