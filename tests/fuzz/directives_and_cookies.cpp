/// Nothing that stands beside a prohibition or a credential can hide it.

#include <string>
#include <vector>

#include "fuzz.hpp"
#include "policy/cache_control.hpp"
#include "policy/cookies.hpp"

namespace levee::fuzz {
namespace {

policy::Directives directives_of(std::string_view general, std::string_view cdn, std::string_view surrogate) {
    http::Fields fields;
    fields.add("Cache-Control", general);
    fields.add("CDN-Cache-Control", cdn);
    fields.add("Surrogate-Control", surrogate);
    return policy::read_response_directives(fields);
}

bool forbids_sharing(const policy::Directives& directives) {
    return directives.is_private || directives.no_store;
}

void check_directives(const std::string& general, const std::string& cdn, const std::string& surrogate) {
    const policy::Directives read = directives_of(general, cdn, surrogate);
    for (const auto& span : {read.max_age, read.s_maxage, read.stale_while_revalidate, read.stale_if_error,
                             read.min_fresh, read.max_stale}) {
        HOLDS(!span || (*span >= Duration::zero() && *span <= policy::longest_span));
    }
    HOLDS(directives_of("private, " + general, cdn, surrogate).is_private);
    HOLDS(forbids_sharing(directives_of(general + ", private", cdn, surrogate)));
    HOLDS(forbids_sharing(directives_of(general, cdn + ", no-store", surrogate)));
    HOLDS(forbids_sharing(directives_of(general, cdn, surrogate + ", no-store")));
    HOLDS(directives_of("max-age=60, " + general, "", "").max_age <= std::chrono::seconds(60));

    std::string lowered;
    http::append_lower(lowered, general);
    const policy::Directives same = directives_of(lowered, cdn, surrogate);
    HOLDS(same.lifetime() == read.lifetime() && same.is_public == read.is_public);
    HOLDS(forbids_sharing(same) == forbids_sharing(read));
}

std::vector<std::string> credentials_in(std::string_view line, const policy::Rules& rules) {
    std::vector<std::string> credentials;
    policy::each_cookie(line, [&](const policy::Cookie& cookie) {
        if (policy::kind_of_cookie(cookie.name, rules) == policy::CookieKind::credential)
            credentials.emplace_back(cookie.text);
    });
    return credentials;
}

std::string shared_cookies(std::string_view line, const policy::Rules& rules) {
    http::Fields fields;
    fields.add("Cookie", line);
    std::string shared;
    policy::append_shared_cookies(shared, fields, rules);
    return shared;
}

void check_cookies(const std::string& line, const std::string& ignored, const std::string& keyed) {
    HOLDS(std::ranges::contains(credentials_in(line + "; sid=1; " + keyed, {}), "sid=1"));

    const policy::Rules rules{.ignore_cookies = {ignored}, .key_cookies = {keyed}};
    const std::string shared = shared_cookies(line, rules);
    HOLDS(shared_cookies(shared, rules) == shared);
    HOLDS(credentials_in(shared, rules) == credentials_in(line, rules));
    policy::each_cookie(shared, [&](const policy::Cookie& cookie) {
        HOLDS(policy::kind_of_cookie(cookie.name, rules) != policy::CookieKind::ignored);
    });
}

void check(std::string_view input) {
    const std::string first(take_line(input));
    const std::string second(take_line(input));
    const std::string third(take_line(input));
    check_directives(first, second, third);
    check_cookies(first, second, third);
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
