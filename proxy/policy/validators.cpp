#include "policy/validators.hpp"

#include "http/head_text.hpp"

namespace levee::policy {
namespace {

using http::find_field;
using http::parse_date;

std::string_view without_weakness(std::string_view etag) {
    return is_weak(etag) ? etag.substr(2) : etag;
}

bool lists_etag(const http::Fields& request, std::optional<std::string_view> etag) {
    bool found = false;
    request.each_item("if-none-match", [&](std::string_view held) {
        found = found || held == "*" || (etag && without_weakness(held) == without_weakness(*etag));
    });
    return found;
}

/// Without Last-Modified, Date is the latest that it can have changed (RFC 9111, 4.3.2).
bool is_unchanged_since(std::string_view since, std::string_view shown, Time now) {
    auto modified = find_field(shown, "last-modified");
    if (!modified) modified = find_field(shown, "date");
    const auto held = parse_date(since, now);
    if (!modified || !held) return false;
    if (*modified == since) return true;
    const auto changed = parse_date(*modified, now);
    return changed && *changed <= *held;
}

/// A date is strong only if the response is from a later second, so that no second change can share it.
bool is_strong_date(std::string_view date, std::string_view shown, Time now) {
    const auto modified = parse_date(date, now);
    return modified && find_field(shown, "last-modified") == date &&
           parse_date(find_field(shown, "date").value_or(""), now) > modified;
}

}  // namespace

bool is_weak(std::string_view etag) {
    return etag.starts_with("W/");
}

bool validates(const http::Response& not_modified, const http::Response& stored) {
    const auto named = not_modified.fields.find("etag");
    const auto kept = stored.fields.find("etag");
    // A strong tag would go on to vouch for the stored bytes in If-Range, so it must be theirs already.
    if (named && !is_weak(*named)) return named == kept;
    if (named && kept) return without_weakness(*named) == without_weakness(*kept);
    // A file that is rolled back to an older one is "not modified since" the newer one's date.
    const auto modified = not_modified.fields.find("last-modified");
    const auto known = stored.fields.find("last-modified");
    return !modified || !known || modified == known;
}

bool client_has(const http::Fields& request, std::string_view shown, Time now) {
    if (request.has("if-none-match")) return lists_etag(request, find_field(shown, "etag"));
    const auto since = request.find("if-modified-since");
    return since && is_unchanged_since(*since, shown, now);
}

bool may_resume(const http::Fields& request, std::string_view shown, Time now) {
    const auto held = request.find("if-range");
    if (!held) return true;
    if (held->starts_with('"')) return find_field(shown, "etag") == held;
    // The compressed forms have the same date, so a date does not say which bytes the client holds.
    http::Fields vary;
    vary.add("vary", find_field(shown, "vary").value_or(""));
    return is_strong_date(*held, shown, now) && !vary.lists("vary", "accept-encoding");
}

}  // namespace levee::policy
