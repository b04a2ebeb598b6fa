#include <rapidcheck.h>

#include "messages.hpp"
#include "policy/forwarding.hpp"
#include "policy/selection.hpp"
#include "policy/storability.hpp"
#include "policy/stored_head.hpp"

namespace levee::policy {
namespace {

using http::Coding;
using Kind = Selection::Kind;

const Lines logged_in = {"Cookie: session=1"};

Assessment assessed(const Inquiry& inquiry, const Lines& lines, int status = 200) {
    return assess(inquiry, Answer(lines, status), {now, now}, 0);
}

/// How long it stays fresh, such as `60 s`, or why it is not stored.
std::string outcome(const Inquiry& inquiry, const Lines& lines, int status = 200) {
    const auto [storability, terms] = assessed(inquiry, lines, status);
    if (storability != Storability::storable) return std::string(name_of(storability));
    return std::to_string((terms.expires - now) / 1s) + " s";
}

Terms terms_of(const Inquiry& inquiry, const std::string& directives) {
    const auto [storability, terms] = assessed(inquiry, {"Cache-Control: " + directives, "ETag: \"1\""});
    REQUIRE(storability == Storability::storable);
    return terms;
}

void check_outcomes(const Inquiry& inquiry, const std::vector<std::pair<Lines, std::string>>& cases) {
    for (const auto& [lines, expected] : cases) {
        CAPTURE(lines);
        CHECK(outcome(inquiry, lines) == expected);
    }
}

TEST_CASE("freshness is what the response states, less its age") {
    check_outcomes(Site().get(),
                   {
                       {{}, "no_freshness"},
                       {{"ETag: W/\"1\""}, "no_freshness"},
                       {{"Cache-Control: other, MAX-AGE=\"060\""}, "60 s"},
                       {{"Cache-Control: max-age=60", "Cache-Control: s-maxage=90"}, "90 s"},
                       {{"Cache-Control: max-age=60, max-age=5"}, "5 s"},
                       {{"Cache-Control: other=\"max-age=60, private\", max-age=5"}, "5 s"},
                       {{"Cache-Control: max-age=99999999999999999999999"}, "2147483648 s"},
                       {{"Cache-Control: max-age=-1", "Expires: " + date(60s)}, "already_stale"},
                       {{"Cache-Control: max-age =60"}, "already_stale"},
                       {{"Cache-Control: max-age=60", "Expires: 0", "Pragma: no-cache"}, "60 s"},
                       {{"Expires: " + date(70s), "Date: " + date(10s)}, "60 s"},
                       {{"Expires: " + date(60s), "Date: soon"}, "60 s"},
                       {{"Expires: " + date(60s), "Expires: 0"}, "already_stale"},
                       {{"Cache-Control: max-age=60", "Age: 10, 50", "Age: 50"}, "50 s"},
                       {{"Cache-Control: max-age=60", "Age: 10.0"}, "60 s"},
                       {{"Cache-Control: max-age=60", "Age: 99999999999999999999"}, "already_stale"},
                       {{"Cache-Control: max-age=60", "Date: " + date(-11s)}, "50 s"},
                       {{"Last-Modified: " + date(-100s)}, "10 s"},
                       {{"Last-Modified: " + date(-100h)}, "60 s"},
                       {{"Cache-Control: no-cache, max-age=60"}, "already_stale"},
                       {{"Cache-Control: no-cache", "ETag: \"1\""}, "0 s"},
                       {{"Cache-Control: max-age=0, stale-while-revalidate=5"}, "0 s"},
                   });
}

TEST_CASE("what forbids sharing wins, even under default_ttl") {
    Site site;
    site.rules().default_ttl = {{200, 30s}};
    site.rules().max_object_size = 10;
    check_outcomes(site.get(),
                   {
                       {{"Date: " + date(-1h), "Content-Length: 10"}, "30 s"},
                       {{"Content-Length: 11"}, "too_large"},
                       {{"Cache-Control: No-Store"}, "no_store"},
                       {{"Cache-Control: no-store, must-understand"}, "no_store"},
                       {{"Cache-Control: no-store, must-understand, max-age=60"}, "60 s"},
                       {{"Cache-Control: max-age=60, other=\"open, private"}, "no_store"},
                       {{"Cache-Control: public, max-age=60; private"}, "marked_private"},
                       {{"Cache-Control: max-age=60, private=\"X-Name\""}, "marked_private"},
                       {{"Cache-Control: max-age=60, no-cache=\"X-Name\""}, "already_stale"},
                       {{"Pragma: no-cache"}, "already_stale"},
                       {{"Expires: 0"}, "already_stale"},
                       {{"Cache-Control: public, max-age=60", "Set-Cookie: a=b"}, "has_set_cookie"},
                       {{"Vary: a", "Vary: , *"}, "varies_on_anything"},
                       {{"Vary: X-Forwarded-For"}, "varies_on_anything"},
                       {{"Vary: Accept Cookie"}, "varies_on_anything"},
                       {{"Content-Type: Text/Event-Stream; charset=utf-8"}, "event_stream"},
                   });
    CHECK(outcome(site.get({"Cache-Control: no-store"}), {}) == "no_store");
}

TEST_CASE("a targeted field replaces Cache-Control only if it states a lifetime, and never private") {
    check_outcomes(Site().get(),
                   {
                       {{"CDN-Cache-Control: other, max-age=60", "Cache-Control: no-store"}, "60 s"},
                       {{"CDN-Cache-Control: max-age=60", "Surrogate-Control: max-age=5"}, "60 s"},
                       {{"CDN-Cache-Control: max-age=60", "Cache-Control: private"}, "marked_private"},
                       {{"CDN-Cache-Control: max-age=60", "Surrogate-Control: no-store"}, "no_store"},
                       {{"CDN-Cache-Control: private, &&", "Cache-Control: max-age=60"}, "marked_private"},
                       {{"CDN-Cache-Control: max-age=60;a=\"b, no-store"}, "no_store"},
                       {{"Surrogate-Control: max-age=60, a;\"b, no-store"}, "no_store"},
                       {{"CDN-Cache-Control: max-age=60", "Cache-Control: \"a, private"}, "marked_private"},
                       {{"CDN-Cache-Control: no-cache", "Cache-Control: max-age=60"}, "already_stale"},
                       {{"CDN-Cache-Control: max-age=0", "Expires: " + date(60s)}, "already_stale"},
                       {{"CDN-Cache-Control: max-age=60, &&", "Cache-Control: no-store"}, "no_store"},
                       {{"CDN-Cache-Control: max-age=\"60\"", "Cache-Control: no-store"}, "no_store"},
                       {{"Surrogate-Control: content=\"ESI/1.0\"", "Cache-Control: no-store"}, "no_store"},
                       {{"Surrogate-Control: max-age=60+5;levee", "Cache-Control: no-store"}, "60 s"},
                       {{"Surrogate-Control: max-age=60;other"}, "no_freshness"},
                   });
}

TEST_CASE("a request with credentials stores only what is public and lasts") {
    Site site;
    site.rules().default_ttl = {{200, 30s}};
    check_outcomes(
        site.get(logged_in),
        {
            {{}, "needs_public"},
            {{"Cache-Control: max-age=60, must-revalidate", "Vary: Cookie"}, "needs_public"},
            {{"Cache-Control: public", "Last-Modified: " + date(-1h)}, "needs_public"},
            {{"Cache-Control: public, max-age=0", "ETag: \"1\""}, "needs_public"},
            {{"Cache-Control: public, max-age=0", "Surrogate-Control: max-age=60"}, "needs_public"},
            {{"Cache-Control: public, max-age=60, no-cache", "ETag: \"1\""}, "needs_public"},
            {{"CDN-Cache-Control: max-age=60"}, "needs_public"},
            {{"Cache-Control: private"}, "marked_private"},
            {{"Cache-Control: public, max-age=60", "Age: 60", "ETag: \"1\""}, "already_stale"},
            {{"Cache-Control: public, max-age=60"}, "60 s"},
            {{"Cache-Control: s-maxage=60"}, "60 s"},
            {{"Cache-Control: public, no-cache", "Surrogate-Control: max-age=60"}, "60 s"},
        });
    CHECK(use_of(terms_of(site.get(), "max-age=60"), site.get(logged_in), now) == Use::not_for_credentials);
    CHECK(use_of(terms_of(site.get(), "public, max-age=60"), site.get(logged_in), now) == Use::fresh);
}

TEST_CASE("no mix of fields shares what is private, or a user's response that is not public") {
    Site site;
    site.rules().default_ttl = {{200, 30s}};
    const Inquiry anonymous = site.get();
    const Inquiry user = site.get(logged_in);
    CHECK(rc::check([&] {
        Lines lines = {"ETag: \"1\""};
        const Lines names = {"Cache-Control: ", "CDN-Cache-Control: ", "Surrogate-Control: "};
        for (const std::string& name : names) {
            for (const std::string directive :
                 {"max-age=60", "max-age=0", "no-cache", "must-understand", "stale-if-error=9", "&"}) {
                if (*rc::gen::inRange(0, 3) == 1) lines.push_back(name + directive);
            }
        }
        RC_ASSERT(assessed(user, lines).storability != Storability::storable);
        lines.push_back(*rc::gen::elementOf(names) + "public, s-maxage=60");
        lines.push_back(*rc::gen::elementOf(names) + "private");
        RC_ASSERT(assessed(anonymous, lines).storability != Storability::storable);
    }));
}

TEST_CASE("the status decides whether a lifetime may be stated or guessed") {
    Site site;
    site.rules().default_ttl = {{403, 5s}};
    const Inquiry inquiry = site.get();
    const std::string old = "Last-Modified: " + date(-1h);
    for (const int status : {206, 304, 429})
        CHECK(outcome(inquiry, {"Cache-Control: max-age=60"}, status) == "uncacheable_status");
    for (const int status : {302, 500, 599}) {
        CHECK(outcome(inquiry, {"Cache-Control: max-age=60"}, status) == "60 s");
        CHECK(outcome(inquiry, {old}, status) == "no_freshness");
        CHECK(outcome(inquiry, {old, "Cache-Control: public"}, status) == "60 s");
    }
    CHECK(outcome(inquiry, {old}, 404) == "60 s");
    CHECK(outcome(inquiry, {}, 403) == "5 s");
    CHECK(outcome(inquiry, {"Cache-Control: max-age=60, must-understand"}, 599) == "uncacheable_status");
}

TEST_CASE("a slow origin's response is new on arrival, but one from another cache has aged") {
    const Site site;
    const Timing slow{now - 3s, now};
    CHECK(assess(site.get(), Answer({"Cache-Control: max-age=1"}), slow, 0).terms.age(now) == 0s);
    CHECK(assess(site.get(), Answer({"Cache-Control: max-age=60", "Age: 5"}), slow, 0).terms.age(now) == 8s);
}

TEST_CASE("jitter takes its share off the remaining freshness") {
    const Terms terms =
        assess(Site().get(), Answer({"Cache-Control: max-age=1100", "Age: 100"}), {now, now}, 0.5).terms;
    CHECK(terms.expires - now == 950s);
}

TEST_CASE("stale windows are the response's own, or the rules' where nothing forbids them") {
    Site site;
    site.rules().stale_while_revalidate = 10s;
    const auto [directives, credentials, revalidating, on_error] =
        GENERATE(table<std::string, bool, int, int>({
            {"max-age=1", false, 10, 300},
            {"max-age=1, stale-if-error=0", false, 10, 0},
            {"max-age=0", false, 0, 0},
            {"max-age=1, proxy-revalidate, stale-if-error=9", false, 0, 0},
            {"max-age=1, no-cache", false, 0, 0},
            {"s-maxage=1", false, 0, 0},
            {"s-maxage=1, stale-while-revalidate=7", false, 7, 0},
            {"public, max-age=1", true, 0, 0},
            {"public, max-age=1, stale-if-error=99999999999", true, 0, 4'294'967},
        }));
    CAPTURE(directives);
    const Terms terms = terms_of(site.get(credentials ? logged_in : Lines{}), directives);
    CHECK(terms.stale_while_revalidate / 1s == revalidating);
    CHECK(terms.stale_if_error / 1s == on_error);
    CHECK(terms.useful_until() >= terms.expires + std::chrono::seconds(on_error) + 10min);
}

TEST_CASE("a stored response goes from fresh to stale to expired") {
    const Site site;
    const Inquiry inquiry = site.get();
    const Terms terms = terms_of(inquiry, "max-age=10, stale-while-revalidate=5");
    CHECK(use_of(terms, inquiry, now + 9999ms) == Use::fresh);
    CHECK(use_of(terms, inquiry, now + 10s) == Use::stale_while_revalidate);
    CHECK(use_of(terms, inquiry, now + 15s) == Use::expired);

    CHECK(covers_error(terms, inquiry, 503, now + 309s));
    CHECK_FALSE(covers_error(terms, inquiry, 503, now + 310s));
    CHECK_FALSE(covers_error(terms, inquiry, 500, now + 20s));
    CHECK_FALSE(covers_error(terms, site.get(logged_in), 503, now + 20s));
    CHECK(covers_error(terms_of(inquiry, "max-age=10, stale-if-error=60"), inquiry, 500, now + 20s));
}

TEST_CASE("a client that is obeyed can demand more, or accept less") {
    Site site;
    site.rules().client_cache_control = true;
    const auto use = [&](const std::string& stored, const std::string& asked, Duration age) {
        return use_of(terms_of(site.get(), stored), site.get({"Cache-Control: " + asked}), now + age);
    };
    CHECK(use("max-age=10", "no-cache", 0s) == Use::refused_by_client);
    CHECK(use("max-age=10", "max-age=0", 0s) == Use::refused_by_client);
    CHECK(use("max-age=10", "max-age=5", 4s) == Use::fresh);
    CHECK(use("max-age=10", "min-fresh=7", 4s) == Use::refused_by_client);
    CHECK(use("max-age=10", "max-stale=5", 14s) == Use::stale_while_revalidate);
    CHECK(use("max-age=10", "max-stale=5", 16s) == Use::expired);
    CHECK(use("max-age=10, must-revalidate", "max-stale", 14s) == Use::expired);
}

TEST_CASE("a refresh is certain near expiry, rarer before, and never in the first half") {
    const Terms terms{.born = now, .expires = now + 10s, .fetch_time = 200ms};
    CHECK(refresh_due(terms, now + 9500ms, 0.999));
    CHECK(refresh_due(terms, now + 9300ms, 0.36));
    CHECK_FALSE(refresh_due(terms, now + 9300ms, 0.37));
    CHECK_FALSE(refresh_due({.born = now, .expires = now + 10s, .fetch_time = 9s}, now + 4999ms, 0));
    CHECK_FALSE(refresh_due({.born = now, .expires = now + 10s}, now + 9s, 0));
}

TEST_CASE("only text that nothing protects is compressed") {
    const std::string html = "Content-Type: text/html; charset=utf-8";
    CHECK(is_compressible(Answer({html}, 404), {}));
    CHECK(is_compressible(Answer({"Content-Type: image/svg+xml"}), {}));
    CHECK_FALSE(is_compressible(Answer({html}), {.compress = false}));
    CHECK_FALSE(is_compressible(Answer({html}, 204), {}));
    CHECK_FALSE(is_compressible(Answer({"Content-Type: image/png"}), {}));
    CHECK_FALSE(is_compressible(Answer({html, "Content-Encoding: gzip"}), {}));
    CHECK_FALSE(is_compressible(Answer({html, "Cache-Control: public, no-transform"}), {}));
}

TEST_CASE("clients get the route's headers and none meant for the proxy") {
    const Rules rules{.response_headers = {.set = {{"Cache-Control", "no-cache"}}, .remove = {"server"}}};
    const Answer answer({"Server: a", "Cache-Control: max-age=9", "Age: 1", "Vary: Foo", "xkey: t",
                         "Surrogate-Control: max-age=9"});
    CHECK(make_stored_head(answer, rules, true, now).shown ==
          joined({"HTTP/1.1 200 OK", "Cache-Control: no-cache", "Vary: Foo, Accept-Encoding",
                  "Date: " + date(0s)}));

    std::string passed;
    write_passed_response(passed, answer, rules, now);
    CHECK(passed ==
          joined({"HTTP/1.1 200 OK", "Age: 1", "Vary: Foo", "Cache-Control: no-cache", "Date: " + date(0s)}));
}

TEST_CASE("a stored head reads back as the origin sent it") {
    CHECK(rc::check([](bool compressible) {
        Lines lines = {"Date: " + date(0s)};
        Rules rules;
        for (const std::string name : {"Vary", "ETag", "Cache-Control", "Cache-Tag"}) {
            if (*rc::gen::arbitrary<bool>()) lines.push_back(name + ": theirs");
            if (*rc::gen::arbitrary<bool>()) rules.response_headers.set.emplace_back(name, "ours");
            if (*rc::gen::arbitrary<bool>()) rules.response_headers.remove.push_back(name);
        }
        const StoredHead head = make_stored_head(Answer(lines, 404), rules, compressible, now);
        const http::Response response = read_stored_head(head.shown, head.hidden, rules);
        RC_ASSERT(response.status == 404);
        RC_ASSERT(std::ranges::is_permutation(lines_of(response.fields), lines));
    }));
}

TEST_CASE("a 304 replaces the age and the fields that it has, except those about the bytes") {
    Answer stored(
        {"A: 1", "a: 2", "B: 1", "Date: " + date(-1h), "Age: 9", "ETag: \"1\"", "Content-Length: 5"});
    const Answer not_modified(
        {"A: 3", "A: 4", "Content-Encoding: gzip", "Content-MD5: x", "Content-Range: x", "Content-Length: 0"},
        304);
    apply_not_modified(stored, not_modified);
    CHECK(lines_of(stored.fields) == Lines{"B: 1", "ETag: \"1\"", "A: 3", "A: 4"});
    CHECK(stored.length == 5U);

    std::string conditions;
    write_conditions(conditions, Answer({"ETag: W/\"1\"", "Last-Modified: then"}));
    CHECK(conditions == joined({"If-None-Match: W/\"1\"", "If-Modified-Since: then"}));
}

const std::string shown = joined({"HTTP/1.1 200 OK", "Date: " + date(0s), "ETag: \"1\"", "Content-MD5: x",
                                  "Last-Modified: " + date(-1h), "A: 1"});

TEST_CASE("conditions select a 304, and If-Range guards a range") {
    const std::string range = "Range: bytes=0-1";
    const std::vector<std::pair<Lines, Kind>> cases = {
        {{"If-None-Match: \"0\", W/\"1\""}, Kind::not_modified},
        {{"If-None-Match: *", range}, Kind::not_modified},
        {{"If-None-Match: \"2\"", "If-Modified-Since: " + date(0s)}, Kind::whole},
        {{"If-Modified-Since: " + date(-1h)}, Kind::not_modified},
        {{"If-Modified-Since: " + date(-1min)}, Kind::not_modified},
        {{"If-Modified-Since: " + date(-2h)}, Kind::whole},
        {{"If-Modified-Since: never"}, Kind::whole},
        {{range, "If-Range: \"1\""}, Kind::range},
        {{range, "If-Range: W/\"1\""}, Kind::whole},
        {{range, "If-Range: " + date(-1h)}, Kind::range},
        {{range, "If-Range: " + date(-1min)}, Kind::whole},
    };
    const Site site;
    for (const auto& [lines, kind] : cases) {
        CAPTURE(lines);
        CHECK(select(site.get(lines), shown, 10, now).kind == kind);
        CHECK(select(site.get(lines), "HTTP/1.1 404 " + shown.substr(13), 10, now).kind == Kind::whole);
    }
    CHECK(select(site.get({range}), shown, std::nullopt, now).kind == Kind::whole);
    CHECK(select(site.ask("HEAD /", {range}), shown, 10, now).kind == Kind::whole);
}

TEST_CASE("a range is cut to the body") {
    const auto [range, kind, first, count] = GENERATE(table<std::string, Kind, unsigned, unsigned>({
        {"bytes=2-4", Kind::range, 2, 3},
        {"Bytes=9-", Kind::range, 9, 1},
        {"bytes=0-99999999999999999999999", Kind::range, 0, 10},
        {"bytes=-3", Kind::range, 7, 3},
        {"bytes=-30", Kind::range, 0, 10},
        {"bytes=10-", Kind::unsatisfiable, 0, 0},
        {"bytes=-0", Kind::unsatisfiable, 0, 0},
        {"bytes=4-2", Kind::whole, 0, 0},
        {"bytes=0-1,3-4", Kind::whole, 0, 0},
        {"bytes=-", Kind::whole, 0, 0},
        {"bytes=5", Kind::whole, 0, 0},
        {"items=0-1", Kind::whole, 0, 0},
    }));
    CAPTURE(range);
    const Selection selection = select(Site().get({"Range: " + range}), shown, 10, now);
    CHECK(selection.kind == kind);
    CHECK(selection.first == first);
    CHECK(selection.count == count);
}

TEST_CASE("each selection has a head that is true of it") {
    const auto head = [](const Selection& selection, Coding coding, int status) {
        std::string out;
        CHECK(write_selected_head(out, shown, selection, 10, coding) == status);
        return out;
    };
    const std::string dated = "Date: " + date(0s);
    const std::string modified = "Last-Modified: " + date(-1h);
    CHECK(head({}, Coding::identity, 200) == shown);
    CHECK(head({}, Coding::br, 200) ==
          joined({"HTTP/1.1 200 OK", dated, "ETag: W/\"1\"", modified, "A: 1", "Content-Encoding: br"}));
    CHECK(head({Kind::not_modified}, Coding::gzip, 304) ==
          joined({"HTTP/1.1 304 Not Modified", dated, "ETag: W/\"1\"", modified}));
    CHECK(head({Kind::range, 2, 3}, Coding::identity, 206) ==
          joined({"HTTP/1.1 206 Partial Content", dated, "ETag: \"1\"", modified, "A: 1",
                  "Content-Range: bytes 2-4/10"}));
    CHECK(head({Kind::unsatisfiable}, Coding::br, 416) ==
          joined({"HTTP/1.1 416 Range Not Satisfiable", dated, "Content-Range: bytes */10"}));
}

}  // namespace
}  // namespace levee::policy
