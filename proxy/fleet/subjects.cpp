#include "fleet/subjects.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "http/url.hpp"
#include "policy/key.hpp"
#include "policy/query.hpp"
#include "policy/tags.hpp"

namespace levee::fleet {
namespace {

struct Place {
    std::string host;  ///< Empty for every host.
    std::string target;
};

std::optional<Place> read_place(std::string_view text) {
    text = http::before(http::trim(text), '#');
    if (text.starts_with('/')) return Place{"", std::string(text)};
    const std::optional<http::Url> url = http::split_url(text);
    if (!url || !http::is_host(url->host)) return std::nullopt;
    Place place{"", fmt::format("{}{}", url->target.starts_with('/') ? "" : "/", url->target)};
    http::append_lower(place.host, without_default_ports(url->host));
    return place;
}

using Spellings = std::vector<const policy::Rules*>;

/// The different ways in which routes for particular hosts write a query. There are few, however many routes.
Spellings spellings_by_host(const policy::Routes& routes) {
    Spellings spellings;
    std::set<std::tuple<bool, const std::vector<std::string>&>> seen;
    for (const policy::Route& route : routes) {
        if (!route.hosts.empty() && seen.emplace(route.rules.sort_query, route.rules.ignore_query).second)
            spellings.push_back(&route.rules);
    }
    return spellings;
}

void add_url(const Place& place, const policy::Routes& routes, const Spellings& spellings, Purge& purge) {
    const auto normal_by = [&](const policy::Rules& rules) {
        std::string normal = place.host;
        policy::append_normal_target(normal, place.target, rules);
        return normal;
    };
    const std::string_view path = http::before(place.target, '?');
    std::set<std::string> forms{normal_by(policy::find_route(routes, place.host, path).route->rules)};
    if (place.host.empty()) {
        purge.names_others = true;
        // On some hosts, another route may have made the key.
        for (const policy::Rules* rules : spellings) forms.insert(normal_by(*rules));
    } else {
        purge.keys.push_back("http://" + *forms.begin());
    }
    for (const std::string& form : forms) purge.subjects.push_back(Subject::url(form));
}

std::string not_a_place(std::string_view text) {
    return fmt::format(
        "Expected a URL that starts with http:// or https://, or a path that starts with /, got \"{}\".",
        text.substr(0, 200));
}

}  // namespace

std::string_view without_scheme(std::string_view key) {
    return key.substr(key.find("://") + 3);
}

std::string plan_purge(const policy::PurgeOrder& order, const policy::Routes& routes, Purge& purge) {
    std::vector<std::string_view> tags;
    for (const std::string& list : order.tags) policy::split_tags(list, tags);
    const std::size_t count = order.urls.size() + order.prefixes.size() + tags.size();
    if (count == 0 && !order.all) return "Expected a URL, a prefix, a tag or everything to purge, got none.";
    if (count > Purge::max_subjects) {
        return fmt::format("Expected at most {} URLs, prefixes and tags in one purge, got {}.",
                           Purge::max_subjects, count);
    }

    purge = {.soft = order.soft, .names_others = order.all || count > order.urls.size()};
    const Spellings spellings = spellings_by_host(routes);
    for (const std::string& url : order.urls) {
        const std::optional<Place> place = read_place(url);
        if (!place) return not_a_place(url);
        add_url(*place, routes, spellings, purge);
    }
    for (const std::string& prefix : order.prefixes) {
        std::optional<Place> place = read_place(prefix);
        if (!place) return not_a_place(prefix);
        // As in a route's path.
        if (place->target.ends_with('*')) place->target.pop_back();
        purge.subjects.push_back(Subject::prefix(place->host + place->target));
    }
    for (const std::string_view tag : tags) purge.subjects.push_back(Subject::tag(tag));
    if (order.all) purge.subjects = {Subject::everything()};
    std::ranges::sort(purge.subjects);
    purge.subjects.erase(std::unique(purge.subjects.begin(), purge.subjects.end()), purge.subjects.end());
    return {};
}

}  // namespace levee::fleet
