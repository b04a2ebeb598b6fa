/// A tag or a path, quoted as a plugin would, purges exactly itself, and no request upsets the reader.

#include <string>
#include <vector>

#include "fuzz.hpp"
#include "policy/purge_order.hpp"

namespace levee::fuzz {
namespace {

using Texts = std::vector<std::string>;

/// As PHP's preg_quote does.
std::string quote(std::string_view text) {
    std::string pattern;
    for (const char c : text) {
        if (std::string_view(".\\+*?[^]$(){}=!<>|:-#").contains(c)) pattern += '\\';
        pattern += c;
    }
    return pattern;
}

policy::PurgeOrder ban(std::string_view name, std::string_view value) {
    http::Request request{.method = "BAN", .target = "/", .host = "site"};
    request.fields.add(name, value);
    policy::PurgeOrder order;
    HOLDS(policy::read_purge_request(request, order).empty());
    HOLDS(!order.all && !order.soft);
    return order;
}

void check_quoted(const std::string& first, const std::string& second) {
    const std::string path = "/" + first;
    HOLDS(ban("X-Url", "^" + quote(path) + "$").urls == Texts{path});
    HOLDS(ban("X-Url", "^" + quote(path)).prefixes == Texts{path});
    HOLDS(ban("X-Url", "^" + quote(path) + ".*").prefixes == Texts{path});
    if (first.empty() || second.empty()) return;

    const std::string a = quote(first);
    const std::string b = quote(second);
    const Texts both{first, second};
    HOLDS(ban("X-Magento-Tags-Pattern", "((^|,)" + a + "(,|$))|((^|,)" + b + "(,|$))").tags == both);
    HOLDS(ban("X-Cache-Tags", "(" + a + "|" + b + ")(,.+)?$").tags == both);
}

void check_any(std::string_view method, std::string_view target, std::string_view lines) {
    http::Request request{.method = method, .target = target, .host = "site"};
    while (!lines.empty()) {
        std::string_view line = take_line(lines);
        const std::string_view name = http::take_until(line, ':');
        request.fields.add(name, http::trim(line));
    }
    policy::PurgeOrder order;
    if (!policy::read_purge_request(request, order).empty()) return;
    for (const Texts& places : {order.urls, order.prefixes}) {
        for (const std::string& place : places) HOLDS(place.starts_with('/') || place.starts_with("http://"));
    }
}

void check(std::string_view input) {
    const std::string first(take_line(input));
    const std::string second(take_line(input));
    check_quoted(first, second);
    check_any(first, "/" + second, input);
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
