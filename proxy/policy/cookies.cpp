#include "policy/cookies.hpp"

#include <algorithm>

namespace levee::policy {
namespace {

/// Cookies that scripts, front proxies and probes keep for themselves. A final `*` stands for any ending.
/// Short stems are spelled out: Rails calls its session `_APP_session`, and `_ga*` would take
/// `_game_session`.
constexpr std::string_view analytics_cookies[] = {"AMCVS_*",
                                                  "AMCV_*",
                                                  "__cf_bm",
                                                  "__eoi",
                                                  "__gads",
                                                  "__gpi",
                                                  "__hssc",
                                                  "__hssrc",
                                                  "__hstc",
                                                  "__qca",
                                                  "__stripe_mid",
                                                  "__stripe_sid",
                                                  "__utm*",
                                                  "_cfuvid",
                                                  "_clck",
                                                  "_clsk",
                                                  "_dc_gtm_*",
                                                  "_fbc",
                                                  "_fbp",
                                                  "_ga",
                                                  "_ga_*",
                                                  "_gac_*",
                                                  "_gat",
                                                  "_gat_*",
                                                  "_gcl_*",
                                                  "_gid",
                                                  "_hj*",
                                                  "_lc2_fpi",
                                                  "_mkto_trk",
                                                  "_pin_unauth",
                                                  "_pk_*",
                                                  "_rdt_uuid",
                                                  "_scid",
                                                  "_tt_enable_cookie",
                                                  "_ttp",
                                                  "_uetsid",
                                                  "_uetvid",
                                                  "_ym_*",
                                                  "ajs_anonymous_id",
                                                  "cf_clearance",
                                                  "cto_bundle",
                                                  "hubspotutk",
                                                  "s_cc",
                                                  "s_fid",
                                                  "s_sq",
                                                  "s_vi",
                                                  "sbjs_*",
                                                  "tk_ai",
                                                  "wordpress_test_cookie"};
static_assert(std::ranges::is_sorted(analytics_cookies));

constexpr std::string_view stem_of(std::string_view pattern) {
    return pattern.ends_with('*') ? pattern.substr(0, pattern.size() - 1) : pattern;
}

bool is_analytics(std::string_view name) {
    // Most names are ruled out by their first letter, which is much cheaper to compare.
    const auto initial = [](std::string_view text) { return text.empty() ? '\0' : text.front(); };
    const auto alike = std::ranges::equal_range(analytics_cookies, initial(name), {}, initial);
    const auto* const next = std::ranges::upper_bound(alike, name, {}, stem_of);
    if (next == alike.begin()) return false;
    const std::string_view nearest = *(next - 1);
    return nearest.ends_with('*') ? name.starts_with(stem_of(nearest)) : name == nearest;
}

}  // namespace

CookieKind kind_of_cookie(std::string_view name, const Rules& rules) {
    if (matches_any(rules.key_cookies, name)) return CookieKind::keyed;
    return matches_any(rules.ignore_cookies, name) || is_analytics(name) ? CookieKind::ignored
                                                                         : CookieKind::credential;
}

void append_shared_cookies(std::string& out, const http::Fields& fields, const Rules& rules) {
    const std::size_t start = out.size();
    each_cookie(fields, [&](const Cookie& cookie) {
        if (kind_of_cookie(cookie.name, rules) == CookieKind::ignored) return;
        if (out.size() > start) out += "; ";
        out += cookie.text;
    });
}

}  // namespace levee::policy
