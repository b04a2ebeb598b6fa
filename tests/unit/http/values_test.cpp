#include <limits>

#include <rapidcheck.h>

#include "http/coding.hpp"
#include "http/date.hpp"
#include "http/head_text.hpp"
#include "http/url.hpp"
#include "kit/catch.hpp"

namespace levee::http {
namespace {

using namespace std::chrono_literals;

constexpr Time now{1'800'000'000s};  // January 2027.

TEST_CASE("a list is cut at separators outside quotes") {
    std::string_view list = R"( a ,, b="x,\",y" ,"open, c)";
    CHECK(take_item(list) == "a");
    CHECK(take_item(list).empty());
    CHECK(take_item(list) == R"(b="x,\",y")");
    CHECK(take_item(list) == R"("open, c)");
    CHECK(list.empty());
}

TEST_CASE("numbers are digits only, and saturate") {
    CHECK(parse_number("007") == 7U);
    CHECK(parse_number("99999999999999999999999") == std::numeric_limits<std::uint64_t>::max());
    for (const auto* text : {"", "-1", "+1", " 1", "1.0", "99999999999999999999999x"})
        CHECK_FALSE(parse_number(text));

    std::string out = "from";
    append(out, " ", Decimal(std::numeric_limits<std::int64_t>::min()), std::string(" to "),
           std::string_view(), Decimal(std::numeric_limits<std::uint64_t>::max()));
    CHECK(out == "from -9223372036854775808 to 18446744073709551615");
}

TEST_CASE("dates are read in all three forms, in any case") {
    for (const auto* text : {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
                             "Sun Nov  6 08:49:37 1994", "SUN, 06 nov 1994 08:49:37 gMT"}) {
        CAPTURE(text);
        CHECK((parse_date(text, now) == Time(784'111'777s)));
    }
    CHECK(
        (parse_date("Thursday, 18-Aug-50 02:01:18 GMT", now) == parse_date("Thu Aug 18 02:01:18 2050", now)));
}

TEST_CASE("what only resembles a date is none") {
    for (const auto* text : {"", "0", "Sun", "Sun, 06 Nov 1994 08:49:37 UTC", "Sun, 06 Nov 94 08:49:37 GMT",
                             "Sun 06 Nov 1994 08:49:37 GMT", "Sun, 06-Nov-1994 08:49:37 GMT",
                             "Sun, 06 Nov 1994 8:49:37 GMT", "Sun, 31 Nov 1994 08:49:37 GMT",
                             "Sun, 06 Nix 1994 08:49:37 GMT", "Sun, 06 Nov 1994 24:49:37 GMT"}) {
        CAPTURE(text);
        CHECK_FALSE(parse_date(text, now).has_value());
    }
}

TEST_CASE("a written date reads back") {
    CHECK(rc::check([] {
        const Time time{std::chrono::seconds(*rc::gen::inRange<std::int64_t>(0, 250'000'000'000))};
        std::string text;
        append_date(text, time + 999ms);
        RC_ASSERT(parse_date(text, now) == time);
    }));
}

TEST_CASE("the preferred coding is the heaviest, then the best") {
    const auto [first, second, coding] = GENERATE(table<std::string, std::string, std::string>({
        {"", "", "identity"},
        {"gzip, deflate, br, zstd", "", "br"},
        {"gzip, deflate", "", "gzip"},
        {"gzip,ZSTD", "", "zstd"},
        {"gzip", "br", "br"},
        {"gzip, deflate, br", "br;q=0", "gzip"},
        {"gzip;q=0", "", "identity"},
        {"br ; q=0.5, x-gzip;q=0.501", "", "gzip"},
        {"*, br;q=0.000", "", "zstd"},
        {"identity, gzip;q=0.5", "", "identity"},
        {"br;q=high, deflate", "", "identity"},
    }));
    Fields fields;
    if (!first.empty()) fields.add("Accept-Encoding", first);
    if (!second.empty()) fields.add("accept-encoding", second);
    CAPTURE(first, second);
    CHECK(name_of(preferred_coding(fields)) == coding);
}

TEST_CASE("a host is a name or an address, and perhaps a port") {
    for (const auto* host : {"a", "my_app.example.", "10.0.0.1:80", "[::1]", "[::1]:65535", "a:"})
        CHECK(is_host(host));
    for (const auto* host :
         {"", ":80", "a b", "a,b", "a/b", "u@a", "a:b", "a:65536", "a:1:2", "[::1", "[::1]x", "[]", "*"}) {
        CAPTURE(host);
        CHECK_FALSE(is_host(host));
    }
}

TEST_CASE("a reference resolves only on its own host") {
    const auto [reference, target] = GENERATE(table<std::string, std::string>({
        {"g", "/b/c/g"},
        {"./g/.", "/b/c/g/"},
        {"../../../g?x/../y#z", "/g?x/../y"},
        {"?y", "/b/c/d?y"},
        {"", "/b/c/d?q"},
        {"//A/g", "/g"},
        {"https://a:443", "/"},
        {"http://a:81/g", "elsewhere"},
        {"//a.evil/g", "elsewhere"},
        {"/\\evil", "elsewhere"},
        {"mailto:a", "elsewhere"},
    }));
    CHECK(resolve_on_host(reference, {"http", "a", "/b/c/d?q"}).value_or("elsewhere") == target);
}

TEST_CASE("a serialised head reads back") {
    std::string head;
    append_status_line(head, 404);
    append_field(head, "A", "");
    append_field(head, "ETag", "\"a: b\"");
    CHECK(status_in(head) == 404);
    CHECK(reason_in(head) == "Not Found");
    CHECK(find_field(head, "a") == "");
    CHECK(find_field(head, "etag") == "\"a: b\"");
    CHECK_FALSE(find_field(head, "tag"));
}

}  // namespace
}  // namespace levee::http
