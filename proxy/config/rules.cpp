#include "config/characters.hpp"
#include "config/readers.hpp"
#include "config/sections.hpp"
#include "config/units.hpp"

namespace levee::config {
namespace {

using policy::HeaderRules;
using policy::Rules;

constexpr Period lifetime{0s, std::chrono::days(3650)};

constexpr Text name_pattern{"one name, in which * is a wildcard (for several, write [a, b])",
                            [](std::string_view text) { return is_visible(text, ",;=&"); }};
constexpr Text cookie_name{"one cookie's exact name (for several, write [a, b])",
                           [](std::string_view text) { return is_visible(text, ",;=*"); }};
constexpr Text header_pattern{"one header's name, in which * is a wildcard (for several, write [a, b])",
                              http::is_token};
constexpr Text header_name{"one header's exact name", [](std::string_view text) {
                               return http::is_token(text) && is_visible(text, "*");
                           }};
constexpr Text header_value{"a header's value, without control characters", [](std::string_view text) {
                                return std::none_of(text.begin(), text.end(), is_control);
                            }};

/// These frame a message or belong to one connection, so only the proxy may write them.
constexpr std::string_view reserved_headers[] = {
    "connection", "content-length",    "host",    "keep-alive", "proxy-connection", "te",
    "trailer",    "transfer-encoding", "upgrade",
};

auto in_lower_case(auto read) {
    return [=](const Value& value) { return lower_case(read(value)); };
}

int read_status(const Value& key) {
    const auto status = static_cast<int>(Count{200, 599}(key));
    if (status == 206 || status == 304) key.refuse("the status of a whole response");
    return status;
}

std::map<int, Duration> read_default_ttl(const Value& value) {
    std::map<int, Duration> by_status;
    if (value.is_map()) {
        for (const Entry& entry : value.entries()) by_status[read_status(entry.key)] = lifetime(entry.value);
    } else {
        for (const int status : policy::usual_statuses) by_status[status] = lifetime(value);
    }
    return by_status;
}

std::vector<std::string> read_ignored(const Value& value) {
    constexpr std::string_view expected = "all, none or a list of names";
    if (value.is_text()) {
        const std::string word = lower_case(value.text(expected));
        if (word == "all") return {"*"};
        if (word == "none") return {};
        if (parse_switch(word).has_value()) value.refuse(expected);
    }
    return list_of(name_pattern)(value);
}

std::string read_editable_header(const Value& value) {
    std::string name = header_name(value);
    for (const std::string_view reserved : reserved_headers) {
        if (!http::iequals(name, reserved)) continue;
        value.refuse("a header that may be changed", "Host, framing and hop-by-hop headers may not");
    }
    return name;
}

std::vector<std::pair<std::string, std::string>> read_headers_to_set(const Value& map) {
    std::vector<std::pair<std::string, std::string>> headers;
    for (const Entry& entry : map.entries()) {
        const std::string name = read_editable_header(entry.key);
        for (const auto& earlier : headers) {
            if (http::iequals(name, earlier.first))
                entry.key.fail("expected each header once, got this one twice");
        }
        headers.emplace_back(name, header_value(entry.value.secret()));
    }
    return headers;
}

Section<HeaderRules> headers_section() {
    return {
        {"set", &HeaderRules::set, read_headers_to_set},
        {"remove", &HeaderRules::remove, list_of(in_lower_case(read_editable_header))},
    };
}

}  // namespace

Section<Rules> rules_section() {
    return {
        {"default_ttl", &Rules::default_ttl, read_default_ttl},
        {"ttl_jitter", &Rules::ttl_jitter, Percentage{0, 0.9}},
        {"early_refresh", &Rules::early_refresh, read_switch},
        {"stale_while_revalidate", &Rules::stale_while_revalidate, lifetime},
        {"stale_if_error", &Rules::stale_if_error, lifetime},
        {"ignore_cookies", &Rules::ignore_cookies, read_ignored},
        {"ignore_query", &Rules::ignore_query, read_ignored},
        {"sort_query", &Rules::sort_query, read_switch},
        {"harmless_headers", &Rules::harmless_headers, list_of(in_lower_case(header_pattern))},
        {"key_headers", &Rules::key_headers, list_of(in_lower_case(header_name))},
        {"key_cookies", &Rules::key_cookies, list_of(cookie_name)},
        {"client_cache_control", &Rules::client_cache_control, read_switch},
        {"compress", &Rules::compress, read_switch},
        {"max_variants", &Rules::max_variants, Count{1, 65536}},
        {"max_object_size", &Rules::max_object_size, Size{1, 1 * TiB}},
        {"stream_uploads", &Rules::stream_uploads, read_switch},
        {"request_headers", &Rules::request_headers, headers_section()},
        {"response_headers", &Rules::response_headers, headers_section()},
    };
}

}  // namespace levee::config
