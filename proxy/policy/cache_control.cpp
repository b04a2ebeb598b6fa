#include "policy/cache_control.hpp"

#include <algorithm>

namespace levee::policy {
namespace {

using http::iequals;

constexpr std::string_view surrogate_name = http::before(surrogate_capability, '=');

struct Directive {
    std::string_view name;
    std::string_view rest;  ///< With its `=`, if it is well formed.

    explicit Directive(std::string_view text) {
        const auto end = std::ranges::find_if(text, [](char c) { return c == '=' || http::is_blank(c); });
        name = {text.begin(), end};
        rest = {end, text.end()};
    }

    std::string_view argument() const { return rest.starts_with('=') ? rest.substr(1) : ""; }

    Duration seconds() const {
        std::string_view digits = argument();
        if (digits.size() > 2 && digits.front() == '"' && digits.back() == '"')
            digits = digits.substr(1, digits.size() - 2);
        return parse_seconds(digits).value_or(Duration::zero());
    }
};

std::optional<Duration>* time_named(std::string_view name, Directives& directives) {
    if (iequals(name, "max-age")) return &directives.max_age;
    if (iequals(name, "s-maxage")) return &directives.s_maxage;
    if (iequals(name, "stale-while-revalidate")) return &directives.stale_while_revalidate;
    if (iequals(name, "stale-if-error")) return &directives.stale_if_error;
    if (iequals(name, "min-fresh")) return &directives.min_fresh;
    if (iequals(name, "max-stale")) return &directives.max_stale;
    return nullptr;
}

bool* flag_named(std::string_view name, Directives& directives) {
    if (iequals(name, "no-store")) return &directives.no_store;
    if (iequals(name, "no-cache")) return &directives.no_cache;
    if (iequals(name, "private")) return &directives.is_private;
    if (http::is_one_of(name, "must-revalidate", "proxy-revalidate")) return &directives.must_revalidate;
    if (iequals(name, "must-understand")) return &directives.must_understand;
    if (iequals(name, "only-if-cached")) return &directives.only_if_cached;
    return nullptr;
}

bool leaves_quote_open(std::string_view text) {
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"') quoted = !quoted;
        if (text[i] == '\\' && quoted) ++i;
    }
    return quoted;
}

void note(std::string_view text, Directives& directives) {
    const Directive directive(text);
    if (auto* const time = time_named(directive.name, directives)) {
        const Duration stated = iequals(text, "max-stale") ? longest_span : directive.seconds();
        *time = std::min(time->value_or(stated), stated);
    } else if (bool* const flag = flag_named(directive.name, directives)) {
        *flag = true;
    } else if (iequals(text, "public")) {
        directives.is_public = true;
    }
}

/// A member that leaves a quote open has swallowed the rest of its line, which might have said anything.
template <class Visit>
void each_member(const http::Fields& fields, std::string_view name, Directives& directives, Visit visit) {
    fields.each_item(name, [&](std::string_view member) {
        if (leaves_quote_open(member)) directives.no_store = directives.is_private = true;
        visit(member);
    });
}

/// Whether it can be a member of a structured dictionary, with an integer where a time belongs.
bool is_structured(const Directive& directive, Directives& directives) {
    if (!http::is_token(directive.name) || !http::is_alnum(directive.name.front())) return false;
    if (time_named(directive.name, directives) != nullptr)
        return http::parse_number(directive.argument()).has_value();
    return directive.rest.empty() || !directive.argument().empty();
}

/// A malformed field grants nothing, but what it forbids still holds.
Directives read_cdn_cache_control(const http::Fields& fields) {
    Directives directives;
    bool well_formed = true;
    each_member(fields, "cdn-cache-control", directives, [&](std::string_view member) {
        const std::string_view text = http::take_item(member, ';');
        well_formed = well_formed && is_structured(Directive(text), directives);
        note(text, directives);
    });
    if (well_formed) return directives;
    return {.no_store = directives.no_store,
            .no_cache = directives.no_cache,
            .is_private = directives.is_private};
}

Directives read_surrogate_control(const http::Fields& fields) {
    Directives directives;
    each_member(fields, "surrogate-control", directives, [&](std::string_view item) {
        const std::string_view text = http::take_item(item, ';');
        const std::string_view addressee = http::trim(item);
        if (!addressee.empty() && !iequals(addressee, surrogate_name)) return;
        // `max-age=60+30` adds a time for which it may be kept stale.
        note(http::istarts_with(text, "max-age=") ? http::before(text, '+') : text, directives);
    });
    return directives;
}

bool says_how_long(const Directives& directives) {
    return directives.lifetime() || directives.no_cache;
}

/// Whether Cache-Control lends its `public` to a lifetime stated elsewhere, as Rails's `public, no-cache`
/// means to. Express puts `public, max-age=0` on protected files too.
bool lends_public(const Directives& general) {
    return (general.is_public || general.s_maxage) && !general.no_store &&
           general.lifetime() != Duration::zero();
}

}  // namespace

std::optional<Duration> parse_seconds(std::string_view digits) {
    constexpr auto most = static_cast<std::uint64_t>(longest_span / std::chrono::seconds(1));
    const auto seconds = http::parse_number(digits);
    if (!seconds) return std::nullopt;
    return std::chrono::seconds(std::min(*seconds, most));
}

Directives read_cache_control(const http::Fields& fields) {
    Directives directives;
    each_member(fields, "cache-control", directives, [&](std::string_view item) {
        // `max-age=60; private` is a common slip, and its meaning is plain.
        while (!item.empty()) note(http::take_item(item, ';'), directives);
    });
    return directives;
}

Directives read_response_directives(const http::Fields& fields) {
    const Directives general = read_cache_control(fields);
    const Directives cdn = read_cdn_cache_control(fields);
    const Directives surrogate = read_surrogate_control(fields);

    Directives result = general;
    if (says_how_long(cdn) || says_how_long(surrogate)) {
        result = says_how_long(cdn) ? cdn : surrogate;
        result.is_public = result.is_public || lends_public(general);
    }
    result.is_private = general.is_private;
    for (const Directives* targeted : {&cdn, &surrogate}) {
        result.is_private = result.is_private || targeted->is_private;
        result.must_revalidate = result.must_revalidate || targeted->must_revalidate;
        if (!result.stale_while_revalidate) result.stale_while_revalidate = targeted->stale_while_revalidate;
        if (!result.stale_if_error) result.stale_if_error = targeted->stale_if_error;
        if (targeted->no_store) {
            result.no_store = true;
            result.must_understand = false;
        }
    }
    return result;
}

}  // namespace levee::policy
