#include <regex>
#include <set>

#include <rapidcheck.h>

#include "messages.hpp"
#include "policy/forwarding.hpp"
#include "policy/key.hpp"
#include "policy/vary.hpp"

namespace levee::policy {
namespace {

std::string shared_request(const Inquiry& inquiry) {
    std::string head;
    write_shared_request(head, inquiry, "fallback");
    return head;
}

std::string passed_request(const Inquiry& inquiry) {
    std::string head;
    write_passed_request(head, inquiry, "fallback");
    return head;
}

std::string variant_of(const Site& site, std::string_view vary, const Lines& lines) {
    std::string variant = "left over";
    make_variant(variant, vary, site.get(lines));
    return variant;
}

Lines any_few_of(const Lines& pieces) {
    return *rc::gen::container<Lines>(*rc::gen::inRange<std::size_t>(0, 6), rc::gen::elementOf(pieces));
}

TEST_CASE("path patterns match strictly or loosely") {
    const auto [pattern, path, how] = GENERATE(table<std::string, std::string, std::string>({
        {"/about", "/about", "strictly"},
        {"/about", "/About/", "loosely"},
        {"/about/", "/about", "loosely"},
        {"/about", "/about/us", "not"},
        {"/news/*", "/news", "strictly"},
        {"/news/*", "/news/a/b", "strictly"},
        {"/news/*", "/newsletter", "not"},
        {"/*", "/", "strictly"},
        {"/", "/a", "not"},
        {"*.css", "/a.css/b.css", "strictly"},
        {"*.css", "/a.CSS/", "loosely"},
        {"/users/{id}", "/users/7", "strictly"},
        {"/users/{id}", "/users/", "not"},
        {"/users/{id}", "/users/7/posts", "not"},
        {"/*/{id}/edit/*", "/a/b/7/edit", "strictly"},
        {"/caf%C3%A9", "/caf\xc3\xa9", "strictly"},
    }));
    CAPTURE(pattern, path);
    CHECK_FALSE(PathPattern::check(pattern));
    CHECK(PathPattern(pattern).matches(path) == (how == "strictly"));
    CHECK(PathPattern(pattern).matches_loosely(path) == (how != "not"));
}

TEST_CASE("what is no pattern says so") {
    for (const auto* text : {"", "news", "/a?b", "/{}", "/{id", "/a{id}", "/{id}.json", "/{a/b}"}) {
        CAPTURE(text);
        CHECK(PathPattern::check(text));
    }
}

TEST_CASE("a path pattern agrees with the regular expression that it stands for") {
    CHECK(rc::check([] {
        std::string pattern = "/";
        for (const std::string& piece : any_few_of({"a", "b", "/", "*", "/{x}/"})) pattern += piece;
        std::string expression = std::regex_replace(pattern, std::regex(R"(\*)"), ".*");
        expression = std::regex_replace(expression, std::regex(R"(\{x\})"), "[^/]+");
        const std::regex model(std::regex_replace(expression, std::regex(R"(/\.\*$)"), "(/.*)?"));
        for (int i = 0; i < 20; ++i) {
            std::string path = "/";
            for (const std::string& piece : any_few_of({"a", "b", "/", "/a/"})) path += piece;
            RC_ASSERT(PathPattern(pattern).matches(path) == std::regex_match(path, model));
        }
    }));
}

TEST_CASE("many stars do not make matching explode") {
    CHECK_FALSE(matches_wildcard("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(5000, 'a')));
}

TEST_CASE("a route matches the host's name and the decoded path; the key keeps them") {
    Site site;
    site.add_route("news", "/news/*").hosts = {"*.example.com"};
    CHECK(site.ask("GET /news").route->name.empty());
    site.host = "WWW.example.com.:8080";
    CHECK(site.ask("GET /%6eews/a").route->name == "news");
    CHECK(site.ask("GET /%6eews/a").key == "http://www.example.com.:8080/%6eews/a");
    CHECK(site.ask("GET /news%2Fa").route->name.empty());
}

TEST_CASE("no spelling of a path gets past a bypass route") {
    Site site;
    site.add_route("styles", "*.css");
    site.add_route("account", "/account/*").bypass = true;
    for (const std::string path :
         {"/account", "/%61ccount/x", "/%2561ccount", "//account/x", "/ACCOUNT/", "/account%2fx",
          "/account\\x", "/account;a=b/x", "/account/x;.css", "/Account/x.CSS"}) {
        CAPTURE(path);
        CHECK(site.ask("GET " + path).bypass == Bypass::route);
    }
    for (const std::string path : {"/a/../account", "/./a", "/a/..", "/a/%2e%2E/b.css", "/a/.%252e/b",
                                   "/a/..;x/b", "/a%5c..%5cb", "/a%2f..%2fb", "/a%00.css"}) {
        CAPTURE(path);
        CHECK(site.ask("GET " + path).bypass == Bypass::ambiguous_path);
    }
    for (const std::string path :
         {"/accounts", "/account/x.css", "/.well-known/a..b", "/a?b=/../", "/100%"}) {
        CAPTURE(path);
        CHECK(site.ask("GET " + path).bypass == Bypass::none);
    }
}

TEST_CASE("requests that the cache cannot answer bypass it") {
    const Site site;
    CHECK(site.ask("POST /").bypass == Bypass::method);
    CHECK(site.ask("HEAD /", {"Content-Length: 0"}).bypass == Bypass::none);
    CHECK(site.get({"Content-Length: 1"}).bypass == Bypass::request_body);
    CHECK(site.get({"Connection: upgrade", "Upgrade: websocket"}).bypass == Bypass::upgrade);
    CHECK(site.get({"X_HTTP_Method_Override: DELETE"}).bypass == Bypass::method_override);
    CHECK(site.get({"If-Match: *"}).bypass == Bypass::precondition);
}

TEST_CASE("the key drops a default port and ignored parameters, and sorts stably") {
    Site site{.host = "Site:80"};
    CHECK(site.ask("GET /a?b&&a").key == "http://site/a?b&&a");
    CHECK(split_key(site.ask("OPTIONS *").key).target == "*");
    site.rules().ignore_query = {"utm_*"};
    site.rules().sort_query = true;
    CHECK(site.ask("GET /a?b=2&utm_x=1&a&b=1").key == "http://site/a?a&b=2&b=1");
    CHECK(site.ask("GET /a?utm_x").key == "http://site/a");
    CHECK(site.ask("GET /a?utm_x").trimmed);
    CHECK_FALSE(site.ask("GET /a?a&b").trimmed);
}

TEST_CASE("credentials are unknown cookies and telling header names") {
    Site site;
    site.rules().harmless_headers = {"x-public-*", "auth*"};
    site.rules().request_headers.set = {{"X-Origin-Secret", "ours"}};
    const auto [line, credentials] = GENERATE(table<std::string, std::string>({
        {"Cookie: _ga=1; _ga_X1=2;_gid=3; __utma=4; _hjSession_1=5; wordpress_test_cookie=6", "none"},
        {"Cookie:", "none"},
        {"Cookie: _ga=1; comment_author_1=a", "cookie"},
        {"Cookie: _game_session=1", "cookie"},
        {"Cookie: _ga=\"1; session=2; _gid=\"", "cookie"},
        {"Cookie: nameless", "cookie"},
        {"Authorization: Basic a", "authorization"},
        {"X-API-Key: 1", "credential_header"},
        {"Remote_User: a", "credential_header"},
        {"Cf-Access-Jwt-Assertion: a", "credential_header"},
        {"User-Agent: a", "none"},
        {"Sec-Fetch-User: ?1", "none"},
        {"Idempotency-Key: 1", "none"},
        {"X-Public-Token: 1", "none"},
        {"X-Origin-Secret: theirs", "none"},
    }));
    CAPTURE(line);
    CHECK(name_of(site.get({line}).credentials) == credentials);
}

TEST_CASE("key cookies and headers divide entries instead of being credentials") {
    Site site;
    site.rules().ignore_cookies = {"*"};
    site.rules().key_cookies = {"lang"};
    site.rules().key_headers = {"x-api-key"};
    const Inquiry inquiry = site.get({"Cookie: session=1; lang=de", "X-Api-Key: 1"});
    CHECK(inquiry.anonymous());
    CHECK(inquiry.trimmed);
    CHECK(inquiry.route_variant == site.get({"x-api-key: 1", "Cookie: lang=de"}).route_variant);
    CHECK(inquiry.route_variant != site.get({"X-Api-Key: 1", "Cookie: lang=en"}).route_variant);
    CHECK(site.get({"X_Api_Key: 1"}).route_variant != site.get().route_variant);
    CHECK(site.get({"X_Api_Key: 1"}).route_variant != site.get({"X-Api-Key: 1"}).route_variant);
}

TEST_CASE("only a trusted proxy may say where a request came from") {
    Site site;
    const Lines claims = {"X-Forwarded-For: 203.0.113.9",
                          "X-Forwarded-Proto: https",
                          "X-Forwarded-Host: front",
                          "Forwarded: for=a;host=front",
                          "X-Real-IP: a",
                          "X-Original-URL: /b"};
    CHECK(site.get(claims).request.fields.size() == 0);
    CHECK(site.get(claims).key == "http://site/");

    site.peer.trusted = true;
    const Inquiry inquiry = site.get(claims);
    CHECK(inquiry.key == "https://site/");
    CHECK(inquiry.route_variant == "x-forwarded-host=front\nforwarded=host=front\nx-original-url=/b\n");
    CHECK(shared_request(inquiry).contains("X-Forwarded-For: 203.0.113.9, 192.0.2.1\r\n"));
    CHECK(site.get({"Proxy: a", "X_Forwarded_Host: a", "X.Forwarded.Proto: https"}).request.fields.size() ==
          0);
    CHECK_FALSE(site.get({"X-Forwarded-User: a"}).anonymous());
}

TEST_CASE("a client's directives are obeyed as far as the route says") {
    Site site;
    const Lines lines = {"Cache-Control: no-store, only-if-cached, no-cache, max-age=5, max-stale"};
    const Demands by_default = site.get(lines).demands;
    CHECK((by_default.no_store && by_default.only_if_cached));
    CHECK_FALSE((by_default.no_cache || by_default.max_age || by_default.max_stale));
    CHECK_FALSE(site.get({"Pragma: no-cache"}).demands.no_cache);

    site.rules().client_cache_control = true;
    const Demands obeyed = site.get(lines).demands;
    CHECK((obeyed.no_cache && obeyed.max_age == 5s && obeyed.max_stale > 24h));
    CHECK(site.get({"Pragma: no-cache"}).demands.no_cache);
    CHECK_FALSE(site.get({"Pragma: no-cache", "Cache-Control: max-age=5"}).demands.no_cache);
}

TEST_CASE("variants are equal when the fields mean the same") {
    const Site site;
    const auto [vary, one, other, same] = GENERATE(table<std::string, Lines, Lines, bool>({
        {"foo", {"Foo: 1, 2", "Bar: 1"}, {"foo: 1", "Foo: 2"}, true},
        {"foo", {"Foo: 1,2"}, {"Foo: 1 , 2"}, true},
        {"foo", {"Foo: 1,2"}, {"Foo: 2,1"}, false},
        {"foo", {"Foo: \"1, 2\""}, {"Foo: \"1,2\""}, false},
        {"foo", {"Foo: a"}, {"Foo: A"}, false},
        {"foo", {"Foo:"}, {}, false},
        {"bar,foo", {"Foo: 1"}, {"Bar: 1"}, false},
        {"x-foo", {"X_Foo: 1"}, {}, false},
        {"x-foo", {"X_Foo: 1"}, {"X-Foo: 1"}, false},
        {"authorization", {"Authorization: a, b"}, {"Authorization: a,b"}, false},
        {"accept-language", {"Accept-Language: en, de"}, {"Accept-Language: De ,  eN"}, true},
        {"accept-language", {"Accept-Language: en, de; q=0.5"}, {"Accept-Language: en,de;q=0.5"}, true},
        {"accept-language", {"Accept-Language: en, de;q=0.5"}, {"Accept-Language: de;q=0.5, en"}, false},
        {"cookie", {"Cookie: _ga=1"}, {}, true},
        {"cookie", {"Cookie: a=1; _ga=1; b=2"}, {"Cookie: a=1", "Cookie: b=2"}, true},
        {"cookie", {"Cookie: a=1"}, {"Cookie: a=2"}, false},
    }));
    CAPTURE(one, other);
    CHECK((variant_of(site, vary, one) == variant_of(site, vary, other)) == same);
}

TEST_CASE("Vary is normalised, without Accept-Encoding") {
    CHECK(vary_of(Answer({"Vary: Foo, Accept-Encoding", "Vary: bar,,FOO"})) == "bar,foo");
}

TEST_CASE("whatever its cookies, an anonymous request shows the origin none") {
    const Site site;
    CHECK(rc::check([&] {
        std::string line = "Cookie: ";
        for (const std::string& piece : any_few_of({"_ga=", "session=1", ";", ",", " ", "\"", "\\"}))
            line += piece;
        const Inquiry inquiry = site.get({line});
        RC_ASSERT(inquiry.anonymous() == (!shared_request(inquiry).contains("Cookie")));
    }));
}

TEST_CASE("a shared request asks for everybody's response, a passed one for the client's") {
    Site site{.host = "Site"};
    site.rules().ignore_query = {"fbclid"};
    site.rules().request_headers = {.set = {{"X-Set", "ours"}}, .remove = {"X-Gone"}};
    const Lines own = {"Cookie: _ga=1; a=2",      "X-Token: 3",
                       "Range: bytes=0-1",        "If-None-Match: *",
                       "Cache-Control: no-cache", "Accept-Encoding: br"};
    Lines sent = own;
    sent.insert(sent.end(), {"X-Set: theirs", "X_Gone: 1"});
    const Inquiry inquiry = site.ask("HEAD /a?fbclid=1&b", sent);

    CHECK(shared_request(inquiry) ==
          joined({"GET /a?b HTTP/1.1", "Host: site", "X-Forwarded-Host: site", "X-Token: 3", "X-Set: ours",
                  "Cookie: a=2", "X-Forwarded-Proto: http", "Surrogate-Capability: levee=\"Surrogate/1.0\"",
                  "Accept-Encoding: identity", "X-Forwarded-For: 192.0.2.1", "Via: 1.1 levee"}));
    CHECK(passed_request(inquiry) ==
          joined({"HEAD /a?fbclid=1&b HTTP/1.1", "Host: Site", "X-Forwarded-Host: Site"}) + joined(own) +
              joined({"X-Set: ours", "X-Forwarded-Proto: http", "X-Forwarded-For: 192.0.2.1",
                      "Via: 1.1 levee"}));
}

TEST_CASE("the origin's Host is the route's, else the client's, else the default") {
    Site site;
    Inquiry inquiry = site.get();
    inquiry.request.host = {};
    examine(inquiry, site.routes);
    CHECK(shared_request(inquiry).starts_with("GET / HTTP/1.1\r\nHost: fallback\r\n"));
    CHECK(passed_request(inquiry).starts_with("GET / HTTP/1.1\r\nHost: fallback\r\n"));

    site.rules().request_headers.set = {{"host", "bucket"}};
    const std::string head = passed_request(site.get()) + "\r\n";
    http::Request request;
    REQUIRE(http::parse_request(head, request) == http::Flaw::none);
    CHECK(request.host == "bucket");
}

TEST_CASE("ignored parameters return on a redirect within the host") {
    Site site;
    site.rules().ignore_query = {"utm_*"};
    const auto [status, location, restored] = GENERATE(table<std::string, std::string, std::string>({
        {"301", "/b", "/b?utm_a=1&utm_b=2"},
        {"302", "https://site/b?utm_a=9#c", "https://site/b?utm_a=9&utm_b=2#c"},
        {"302", "https://other/b", "https://other/b"},
        {"201", "/b", "/b"},
    }));
    std::string head = joined({"HTTP/1.1 " + status + " ", "Location: " + location, "A: 1"});
    restore_ignored_query(head, site.ask("GET /a?utm_a=1&x&utm_b=2"));
    CHECK(head == joined({"HTTP/1.1 " + status + " ", "Location: " + restored, "A: 1"}));
}

TEST_CASE("a successful unsafe request outdates its URL and those it names on its host") {
    Site site;
    site.add_route("list", "/list").rules.ignore_query = {"from"};
    const Inquiry post = site.ask("POST /a/b");
    CHECK(outdated_keys(post, Answer({"Location: ../list?from=b", "Content-Location: //other/c"}, 303),
                        site.routes) ==
          Lines{"http://site/a/b", "https://site/a/b", "http://site/list", "https://site/list"});
    CHECK(outdated_keys(post, Answer({"Content-Location: b"}), site.routes).size() == 2);
    CHECK(outdated_keys(post, Answer({}, 400), site.routes).empty());
    CHECK(outdated_keys(site.ask("OPTIONS /"), Answer({}), site.routes).empty());
}

TEST_CASE("the policy hash follows the rules that decide what is stored") {
    const std::vector<Rules> different = {{},
                                          {.default_ttl = {{200, 1s}}},
                                          {.default_ttl = {{404, 1s}}},
                                          {.stale_if_error = 0s},
                                          {.ignore_cookies = {"a"}},
                                          {.ignore_cookies = {"a", "b"}},
                                          {.ignore_cookies = {"ab"}},
                                          {.ignore_query = {"a"}},
                                          {.harmless_headers = {"a"}},
                                          {.key_cookies = {"a"}},
                                          {.compress = false},
                                          {.request_headers = {.remove = {"a"}}},
                                          {.response_headers = {.remove = {"a"}}}};
    std::set<std::uint32_t> hashes;
    for (const Rules& rules : different) hashes.insert(hash_policy(rules));
    CHECK(hashes.size() == different.size());
    CHECK(hash_policy({.early_refresh = false, .stream_uploads = true}) == hash_policy({}));
}

}  // namespace
}  // namespace levee::policy
