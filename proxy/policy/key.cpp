#include "policy/key.hpp"

#include <algorithm>
#include <utility>

#include "policy/query.hpp"

namespace levee::policy {
namespace {

void add_in_both_schemes(std::vector<std::string>& keys, std::string_view host, std::string_view target,
                         const Routes& routes) {
    const Rules& rules = find_route(routes, host, http::before(target, '?')).route->rules;
    for (const std::string_view scheme : {"http", "https"}) {
        std::string key;
        make_key(key, {scheme, host, target}, rules);
        if (!std::ranges::contains(keys, key)) keys.push_back(std::move(key));
    }
}

}  // namespace

void make_key(std::string& key, const KeyParts& url, const Rules& rules) {
    key.clear();
    http::append(key, url.scheme, "://");
    http::append_lower(key, http::without_default_port(url.host, url.scheme));
    append_normal_target(key, url.target, rules);
}

KeyParts split_key(std::string_view key) {
    const std::string_view scheme = http::take_until(key, ':');
    if (key.starts_with("//")) key.remove_prefix(2);
    const auto target = std::ranges::find_if(key, [](char c) { return c == '/' || c == '*'; });
    return {scheme, {key.begin(), target}, {target, key.end()}};
}

std::vector<std::string> outdated_keys(const Inquiry& inquiry, const http::Response& response,
                                       const Routes& routes) {
    std::vector<std::string> keys;
    if (http::is_safe(inquiry.request.method) || response.status < 200 || response.status >= 400) return keys;

    KeyParts url = split_key(inquiry.key);
    url.target = inquiry.request.target;
    add_in_both_schemes(keys, url.host, url.target, routes);
    for (const std::string_view name : {"location", "content-location"}) {
        const auto reference = response.fields.find(name);
        if (!reference) continue;
        if (const auto target = http::resolve_on_host(*reference, url))
            add_in_both_schemes(keys, url.host, *target, routes);
    }
    return keys;
}

}  // namespace levee::policy
