#include "policy/purge_order.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include <fmt/core.h>

#include "policy/tags.hpp"

namespace levee::policy {
namespace {

using http::is_one_of;

bool take_prefix(std::string_view& text, std::string_view prefix) {
    const bool there = text.starts_with(prefix);
    if (there) text.remove_prefix(prefix.size());
    return there;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
    const bool there = text.ends_with(suffix);
    if (there) text.remove_suffix(suffix.size());
    return there;
}

bool matches_everything(std::string_view pattern) {
    return is_one_of(pattern, ".*", ".+", "^.*$", "^.*", "(.*)", ".");
}

/// The one text that a regular expression stands for. Plugins leave dots unescaped, and mean dots.
std::optional<std::string> literal_of(std::string_view pattern) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '\\') {
            if (++at == pattern.size() || http::is_alnum(pattern[at])) return std::nullopt;
        } else if (std::string_view("^$*+?()[]{}|").contains(pattern[at])) {
            return std::nullopt;
        }
        text += pattern[at];
    }
    return text;
}

/// Cuts off what only says where a tag begins or ends, or groups several.
bool take_boundary(std::string_view& pattern) {
    for (const std::string_view boundary :
         {"(^|,)", "(^|\\,)", "(,|$)", "(\\,|$)", "($|,)", "($|\\,)", "(,.+)?$", "(^|\\s)", "(\\s|$)", "\\b",
          "(?:", "(", ")", "^", "$"}) {
        if (take_prefix(pattern, boundary)) return true;
    }
    return false;
}

/// A pattern that is a list of whole tags, such as `((^|,)a(,|$))|((^|,)b(,|$))`.
bool read_tag_pattern(std::string_view pattern, PurgeOrder& order) {
    if (matches_everything(pattern)) return order.all = true;
    while (!pattern.empty()) {
        while (take_boundary(pattern)) continue;
        std::size_t end = 0;
        while (end < pattern.size() && !std::string_view("|()$").contains(pattern[end]) &&
               !pattern.substr(end).starts_with("\\b")) {
            end += pattern[end] == '\\' ? 2 : 1;
        }
        const std::optional<std::string> tag = literal_of(pattern.substr(0, end));
        if (!tag || tag->empty()) return false;
        order.tags.push_back(*tag);
        pattern.remove_prefix(end);
        while (take_boundary(pattern)) continue;
        if (!pattern.empty() && !take_prefix(pattern, "|")) return false;
    }
    return true;
}

/// Drupal's tags, which are joined by bars and not escaped.
void read_tag_list(std::string_view list, PurgeOrder& order) {
    while (!list.empty()) order.tags.emplace_back(http::take_until(list, '|'));
}

/// A pattern that is one path, or all that begins with one. `site` is empty for every host.
bool read_path_pattern(std::string_view pattern, const std::string& site, PurgeOrder& order) {
    if (matches_everything(pattern)) pattern = "/";
    take_prefix(pattern, "^");
    // A final dollar sign may be an escaped one.
    const bool anchored = !literal_of(pattern) && take_suffix(pattern, "$");
    const bool open = take_suffix(pattern, ".*") || take_suffix(pattern, "(.*)");
    const std::optional<std::string> path = literal_of(pattern);
    if (!path || !path->starts_with('/')) return false;
    (anchored && !open ? order.urls : order.prefixes).push_back(site + *path);
    return true;
}

enum class Tags : std::uint8_t { none, soft, hard };

/// Returns the name of a field whose pattern cannot be honoured.
std::string_view read_tags(const http::Fields& fields, PurgeOrder& order, Tags& tags) {
    for (const auto& [name, value] : fields) {
        if (is_one_of(name, "xkey", "xkey-purge", "xkey-softpurge", "surrogate-key", "cache-tag")) {
            order.tags.emplace_back(value);
        } else if (is_one_of(name, "x-magento-tags-pattern", "x-cache-tags", "x-cache-tags-pattern",
                             "apiplatform-ban-regex")) {
            if (!read_tag_pattern(value, order)) return name;
        } else if (is_one_of(name, "cache-tags", "purge-cache-tags")) {
            if (value.find_first_of("^$*+?([{\\") == std::string_view::npos) {
                read_tag_list(value, order);
            } else if (!read_tag_pattern(value, order)) {
                return name;
            }
        } else {
            continue;
        }
        tags = std::max(tags, http::iequals(name, "xkey-softpurge") ? Tags::soft : Tags::hard);
    }
    return {};
}

std::string cannot_honour(std::string_view what, std::string_view expected) {
    return fmt::format("The pattern in {} cannot be honoured: expected {}, or .* for everything.", what,
                       expected);
}

std::string read_banned_url(const http::Fields& fields, PurgeOrder& order) {
    const std::optional<std::string_view> url = fields.find("X-Url");
    if (!url) return "Expected tags, as in Cache-Tags or xkey, or for BAN a pattern in X-Url.";
    if (!matches_everything(fields.find("X-Content-Type").value_or(".*"))) {
        return "Entries cannot be purged by X-Content-Type.";
    }
    std::vector<std::string> sites{""};
    if (const std::string_view pattern = fields.find("X-Host").value_or(".*"); !matches_everything(pattern)) {
        PurgeOrder hosts;
        if (!read_tag_pattern(pattern, hosts)) return cannot_honour("X-Host", "host names joined by |");
        sites.clear();
        for (const std::string& host : hosts.tags) sites.push_back("http://" + host);
    }
    for (const std::string& site : sites) {
        if (!read_path_pattern(*url, site, order)) return cannot_honour("X-Url", "^/path$ or ^/prefix");
    }
    return {};
}

}  // namespace

bool is_purge_method(std::string_view method) {
    return method == "PURGE" || method == "BAN" || method == "PURGEKEYS";
}

std::string read_purge_request(const http::Request& request, PurgeOrder& order) {
    const http::Fields& fields = request.fields;
    Tags tags = Tags::none;
    if (const std::string_view name = read_tags(fields, order, tags); !name.empty()) {
        return cannot_honour(name, "whole tags joined by |");
    }
    order.soft = tags == Tags::soft || fields.find("Fastly-Soft-Purge") == "1";
    if (tags != Tags::none) return {};
    if (request.method != "PURGE") return read_banned_url(fields, order);

    const std::string site = request.host.empty() ? "" : fmt::format("http://{}", request.host);
    const std::string_view manner = fields.find("X-Purge-Method").value_or("default");
    if (is_one_of(manner, "default", "exact")) {
        order.urls.push_back(site + std::string(request.target));
    } else if (!http::iequals(manner, "regex")) {
        return "Expected tags, or an X-Purge-Method of default, exact or regex.";
    } else if (!read_path_pattern(request.target, site, order)) {
        return cannot_honour("the target", "/prefix.*");
    }
    return {};
}

}  // namespace levee::policy
