#include "policy/vary.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include "policy/cookies.hpp"
#include "policy/credentials.hpp"
#include "policy/request_fields.hpp"

namespace levee::policy {
namespace {

/// Spaces around the commas of a list mean nothing.
void append_list(std::string& out, std::string_view list) {
    const bool ends_with_comma = list.ends_with(',');
    out += http::take_item(list);
    while (!list.empty()) out.append(",").append(http::take_item(list));
    if (ends_with_comma) out += ',';
}

/// Case means nothing either, nor does the order of the languages that lead the list without a weight. The
/// rest stay in place, because many backends go by position and not by weight.
void append_languages(std::string& out, std::string_view list) {
    std::array<std::string_view, 4> leading;
    std::size_t count = 0;
    while (count < leading.size() && !list.empty() && !http::before(list, ',').contains(';')) {
        leading[count++] = http::trim(http::take_until(list, ','));
    }
    const auto equals = std::span(leading).first(count);
    if (count > 1) std::ranges::sort(equals, http::iless);
    for (const std::string_view language : equals) {
        http::append_lower(out, language);
        out += ',';
    }
    for (const char c : list) {
        if (!http::is_blank(c)) out += http::lower(c);
    }
}

void append_value(std::string& out, std::string_view name, std::string_view value) {
    if (name == "accept-language") {
        append_languages(out, value);
    } else if (suggests_credential(name)) {
        out += value;
    } else {
        append_list(out, value);
    }
}

/// Appends nothing for an absent field, which differs from an empty one.
void append_lines(std::string& out, std::string_view name, const http::Fields& fields) {
    for (const http::Field& field : fields) {
        if (!same_field(field.name, name)) continue;
        // Some backends read a disguised name as this one and some do not, so it equals neither case.
        if (!http::iequals(field.name, name)) out.append("\n").append(field.name).append("\n");
        out += ',';
        append_value(out, name, field.value);
    }
}

bool carries_secrets(std::string_view name) {
    return name == "cookie" || (suggests_credential(name) && role_of(name) != Role::ordinary);
}

/// A variant is stored with its entry, and whoever reads Redis must not learn how to log in. Clients choose
/// these values, so the hash has to resist collisions.
void conceal(std::string& variant, std::size_t from) {
    std::array<std::uint64_t, SHA256_DIGEST_LENGTH / sizeof(std::uint64_t)> digest{};
    SHA256(reinterpret_cast<const unsigned char*>(&variant[from]), variant.size() - from,
           reinterpret_cast<unsigned char*>(digest.data()));
    variant.resize(from);
    fmt::format_to(std::back_inserter(variant), "{:016x}", fmt::join(digest, ""));
}

}  // namespace

std::string vary_of(const http::Response& response) {
    std::vector<std::string> names;
    response.fields.each_item("vary", [&](std::string_view name) {
        if (!http::iequals(name, "accept-encoding")) http::append_lower(names.emplace_back(), name);
    });
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());

    std::string vary;
    for (const std::string& name : names) vary.append(vary.empty() ? "" : ",").append(name);
    return vary;
}

bool varies_on_anything(const http::Response& response) {
    bool found = false;
    response.fields.each_item("vary", [&](std::string_view name) {
        found = found || name == "*" || !http::is_token(name) || tells_client_address(role_of(name));
    });
    return found;
}

void make_variant(std::string& variant, std::string_view vary, const Inquiry& inquiry) {
    variant = inquiry.route_variant;
    const Rules& rules = inquiry.route->rules;
    if (!variant.empty() &&
        (!rules.key_cookies.empty() || std::ranges::any_of(rules.key_headers, carries_secrets)))
        conceal(variant, 0);
    while (!vary.empty()) {
        const std::string_view name = http::take_until(vary, ',');
        // No value can hold a carriage return, so none can pose as the start of the next.
        variant.append("\r").append(name).append(":");
        const std::size_t start = variant.size();
        if (name == "cookie") {
            append_shared_cookies(variant, inquiry.request.fields, rules);
        } else {
            append_lines(variant, name, inquiry.request.fields);
        }
        if (variant.size() > start && carries_secrets(name)) conceal(variant, start);
    }
}

}  // namespace levee::policy
