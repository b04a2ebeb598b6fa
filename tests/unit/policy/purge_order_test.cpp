#include "policy/purge_order.hpp"

#include "messages.hpp"
#include "policy/tags.hpp"

namespace levee::policy {
namespace {

/// What the request purges, a line for each thing, or why it is refused.
Lines order_of(const std::string& method_and_target, const Lines& lines = {}) {
    const std::string head = method_and_target + " HTTP/1.1\r\nHost: site\r\n" + joined(lines) + "\r\n";
    http::Request request;
    REQUIRE(http::parse_request(head, request) == http::Flaw::none);
    PurgeOrder order;
    if (const std::string refusal = read_purge_request(request, order); !refusal.empty()) return {refusal};

    Lines said;
    if (order.soft) said.emplace_back("softly");
    if (order.all) said.emplace_back("everything");
    for (const std::string& url : order.urls) said.push_back("url " + url);
    for (const std::string& prefix : order.prefixes) said.push_back("prefix " + prefix);
    std::vector<std::string_view> tags;
    for (const std::string& list : order.tags) split_tags(list, tags);
    for (const std::string_view tag : tags) said.push_back("tag " + std::string(tag));
    return said;
}

Lines cannot_honour(const std::string& what, const std::string& expected) {
    return {"The pattern in " + what + " cannot be honoured: expected " + expected +
            ", or .* for everything."};
}

TEST_CASE("three methods purge") {
    for (const char* method : {"PURGE", "BAN", "PURGEKEYS"}) CHECK(is_purge_method(method));
    for (const char* method : {"GET", "DELETE", "purge"}) CHECK_FALSE(is_purge_method(method));
}

TEST_CASE("WordPress's Proxy Cache Purge is understood") {
    CHECK(order_of("PURGE /hello/", {"X-Purge-Method: default"}) == Lines{"url http://site/hello/"});
    CHECK(order_of("PURGE /.*", {"X-Purge-Method: regex"}) == Lines{"prefix http://site/"});
    CHECK(order_of("PURGE /v1.2/.*", {"X-Purge-Method: regex"}) == Lines{"prefix http://site/v1.2/"});
    CHECK(order_of("PURGE /", {"X-Purge-Method: tags", "X-Cache-Tags-Pattern: p-12|pt-post"}) ==
          Lines{"tag p-12", "tag pt-post"});
}

TEST_CASE("Wagtail is understood, and its URL is no pattern") {
    CHECK(order_of("PURGE /blog/?page=2") == Lines{"url http://site/blog/?page=2"});
    CHECK(order_of("PURGE /a(b).*") == Lines{"url http://site/a(b).*"});
}

TEST_CASE("Drupal is understood") {
    const std::string name = GENERATE("Cache-Tags", "Purge-Cache-Tags");
    const Lines tags{"tag node:1", "tag config:system.menu.main"};
    CHECK(order_of("BAN /", {name + ": node:1|config:system.menu.main"}) == tags);
    CHECK(order_of("BAN /tags", {name + ": node:1 config:system.menu.main"}) == tags);
    CHECK(order_of("BAN /", {name + R"(: (^|\s)node\:1(\s|$)|\bconfig:system\.menu\.main\b)"}) == tags);
    CHECK(order_of("BAN /", {name + ": .*"}) == Lines{"everything"});
    CHECK(order_of("BAN /", {name + ": .+"}) == Lines{"everything"});
}

TEST_CASE("Magento is understood") {
    CHECK(order_of("PURGE /", {"X-Magento-Tags-Pattern: ((^|,)cat_p_1(,|$))|((^|,)cms_b_top-bar(,|$))"}) ==
          Lines{"tag cat_p_1", "tag cms_b_top-bar"});
    CHECK(order_of("PURGE /", {"X-Magento-Tags-Pattern: .*"}) == Lines{"everything"});
}

TEST_CASE("FOSHttpCache is understood") {
    const Lines tags{"tag post-1", "tag posts"};
    CHECK(order_of("PURGEKEYS /", {"xkey-purge: post-1 posts"}) == tags);
    for (const std::string pattern : {R"((post\-1|posts)(,.+)?$)", R"((^|,)(post\-1|posts)(,|$))"}) {
        CHECK(order_of("BAN /", {"X-Host: .*", "X-Url: .*", "X-Content-Type: .*",
                                 "X-Cache-Tags: " + pattern}) == tags);
    }
    CHECK(order_of("BAN /", {"X-Host: .*", "X-Url: .*", "X-Content-Type: .*"}) == Lines{"prefix /"});
    CHECK(order_of("BAN /", {R"(X-Url: ^/a\.html$)"}) == Lines{"url /a.html"});
    CHECK(order_of("BAN /", {R"(X-Url: ^/price\$)"}) == Lines{"prefix /price$"});
    CHECK(order_of("BAN /", {R"(X-Host: ^(a\.org|b.org)$)", "X-Url: ^/news/.*$"}) ==
          Lines{"prefix http://a.org/news/", "prefix http://b.org/news/"});
}

TEST_CASE("API Platform is understood") {
    const std::string field =
        GENERATE("xkey: /books/1 /books", "Surrogate-Key: /books/1, /books",
                 R"(ApiPlatform-Ban-Regex: (/books/1|/books)($|\,))",
                 R"(ApiPlatform-Ban-Regex: ((^|\,)/books/1($|\,))|((^|\,)/books($|\,)))");
    for (const char* start : {"PURGE /", "BAN /"})
        CHECK(order_of(start, {field}) == Lines{"tag /books/1", "tag /books"});
}

TEST_CASE("a purge is soft only if all of it is") {
    CHECK(order_of("PURGEKEYS /", {"xkey-softpurge: a"}) == Lines{"softly", "tag a"});
    CHECK(order_of("PURGE /a", {"Fastly-Soft-Purge: 1"}) == Lines{"softly", "url http://site/a"});
    for (const std::string name : {"xkey", "xkey-purge", "Surrogate-Key", "Cache-Tags"})
        CHECK(order_of("PURGEKEYS /", {"xkey-softpurge: a", name + ": b"}) == Lines{"tag a", "tag b"});
}

TEST_CASE("a pattern that is no list of whole tags is refused") {
    const std::string name = GENERATE("X-Magento-Tags-Pattern", "X-Cache-Tags", "Cache-Tags");
    for (const std::string pattern : {"cat_.*", "node:[0-9]", "ab+", "ab?", "a{2}", R"(a\d)", "a(b|c)",
                                      "(a|b)c", "(a||b)", "(?i)a", "(?!a)", "^$", "a\\"}) {
        CAPTURE(pattern);
        CHECK(order_of("BAN /", {name + ": " + pattern}) == cannot_honour(name, "whole tags joined by |"));
    }
}

TEST_CASE("a pattern that is no path or prefix is refused") {
    for (const std::string pattern : {"/.*/feed", "/.*css$", "/(a|b)", "/page/[0-9]+", "/a?b"}) {
        CAPTURE(pattern);
        CHECK(order_of("PURGE " + pattern, {"X-Purge-Method: regex"}) ==
              cannot_honour("the target", "/prefix.*"));
        CHECK(order_of("BAN /", {"X-Url: " + pattern}) == cannot_honour("X-Url", "^/path$ or ^/prefix"));
    }
    CHECK(order_of("BAN /", {"X-Url: .*", R"(X-Host: ^(www\.)?a\.org$)"}) ==
          cannot_honour("X-Host", "host names joined by |"));
}

TEST_CASE("a request that asks for something else is not taken for a purge of its URL") {
    CHECK(order_of("BAN /a") ==
          Lines{"Expected tags, as in Cache-Tags or xkey, or for BAN a pattern in X-Url."});
    CHECK(order_of("BAN /", {"X-Url: .*", "X-Content-Type: image/png"}) ==
          Lines{"Entries cannot be purged by X-Content-Type."});
    CHECK(order_of("PURGE /", {"X-Purge-Method: tags"}) ==
          Lines{"Expected tags, or an X-Purge-Method of default, exact or regex."});
}

TEST_CASE("a response's tags come from every field that backends put them in") {
    const Answer answer({"Surrogate-Key: a  b", "xkey: c", "Cache-Tag: d,e", "Cache-Tags: f, g",
                         "ETag: \"x\"", "X-Cache-Tags: h", "Purge-Cache-Tags: i\tj", "X-Magento-Tags: ,k,"});
    CHECK(tags_of(answer.fields) ==
          std::vector<std::string_view>{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"});
}

}  // namespace
}  // namespace levee::policy
