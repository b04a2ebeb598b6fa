#include "http/parser.hpp"

#include <vector>

#include <rapidcheck.h>

#include "http/body.hpp"
#include "kit/catch.hpp"

namespace levee::http {
namespace {

using namespace std::string_literals;
using Kind = Framing::Kind;

std::string repeated(const std::string& text, std::size_t times) {
    std::string result;
    while (times-- > 0) result += text;
    return result;
}

std::string names_in(const Fields& fields) {
    std::string names;
    for (const Field& field : fields) names.append(names.empty() ? "" : " ").append(field.name);
    return names;
}

std::string post_with(const std::string& lines) {
    return "POST / HTTP/1.1\r\nHost: a\r\n" + lines + "\r\n\r\n";
}

std::string starting(const std::string& line) {
    return line + "\r\nHost: a\r\n\r\n";
}

Request accepted(const std::string& head) {
    Request request;
    REQUIRE(name_of(parse_request(head, request)) == "none");
    request.own();
    return request;
}

struct Parsed : Response {
    explicit Parsed(std::string head, bool answers_head_request = false) : bytes(std::move(head)) {
        flaw = name_of(parse_response(bytes, answers_head_request, *this));
    }
    std::string bytes;
    std::string_view flaw;
};

/// Text made of these pieces, in any order and number.
std::string any_mix_of(const std::vector<std::string>& pieces) {
    std::string text;
    for (const auto& piece : *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)))
        text += piece;
    return text;
}

TEST_CASE("a head ends at its first empty line, however it trickles in") {
    const std::string head = GENERATE(starting("GET / HTTP/1.1"), "GET / HTTP/1.1\nHost: a\n\n"s);
    CHECK(head_size(head + "more\r\n\r\n") == head.size());
    for (std::size_t seen = 0; seen < head.size(); ++seen) {
        CHECK(head_size(head.substr(0, seen)) == 0);
        CHECK(head_size(head, seen) == head.size());
    }
}

TEST_CASE("a request keeps its end-to-end fields and outlives its buffer") {
    const Request request = accepted(
        "PURGE /a?b HTTP/1.1\r\nhost: Site:81\r\nA:  1 \r\nConnection: close, b\r\nB: 2\r\nKeep-Alive: 1\r\n"
        "TE: trailers\r\nTrailer: x\r\nUpgrade: x\r\nProxy-Authorization: x\r\nProxy-Connection: "
        "x\r\nEmpty:\r\n"
        "Expect: 100-Continue\r\nContent-Length: 3, 3\r\n\r\n");
    CHECK(request.method == "PURGE");
    CHECK(request.target == "/a?b");
    CHECK(request.path() == "/a");
    CHECK(request.host == "Site:81");
    CHECK(names_in(request.fields) == "A Empty");
    CHECK(request.fields.find("a") == "1");
    CHECK(request.framing.length == 3);
    CHECK(request.expects_continue);
    CHECK(request.upgrade.empty());
    CHECK_FALSE(request.keep_alive);
}

TEST_CASE("a reused request remembers nothing") {
    Request request = accepted(
        post_with("Connection: upgrade\r\nUpgrade: x\r\nA: 1\r\nContent-Length: 1\r\nExpect: 100-continue"));
    REQUIRE(parse_request("GET / HTTP/1.0\r\n\r\n", request) == Flaw::none);
    CHECK(request.host.empty());
    CHECK(request.upgrade.empty());
    CHECK(request.fields.size() == 0);
    CHECK(request.framing.kind == Kind::none);
    CHECK(request.http10);
    CHECK_FALSE(request.keep_alive);
    CHECK_FALSE(request.expects_continue);
    CHECK(accepted("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").keep_alive);
}

TEST_CASE("Connection cannot take away the host or the framing") {
    const Request request = accepted(post_with("Connection: host, content-length\r\nContent-Length: 5"));
    CHECK(request.host == "a");
    CHECK(request.framing.length == 5);
    CHECK(accepted(post_with("Connection: transfer-encoding\r\nTransfer-Encoding: Chunked")).framing.kind ==
          Kind::chunked);
}

TEST_CASE("every form of target becomes a host and a path") {
    const auto [line, url] = GENERATE(table<std::string, std::string>({
        {"GET http://b:81/x?y", "b:81 /x?y"},
        {"GET HTTPS://b", "b /"},
        {"GET http://[::1]?q", "[::1] /?q"},
        {"GET /caf\xc3\xa9%zz", "a /caf\xc3\xa9%zz"},
        {"OPTIONS *", "a *"},
        {"OPTIONS http://b", "b *"},
        {"OPTIONS http://b/", "b /"},
    }));
    const Request request = accepted(starting(line + " HTTP/1.1"));
    CHECK(std::string(request.host).append(" ").append(request.target) == url);
}

TEST_CASE("an upgrade needs Connection and HTTP/1.1, and never leads to HTTP") {
    CHECK(accepted(post_with("Connection: keep-alive, Upgrade\r\nUpgrade: websocket")).upgrade ==
          "websocket");
    CHECK(accepted(post_with("Upgrade: websocket")).upgrade.empty());
    CHECK(accepted(post_with("Connection: upgrade\r\nUpgrade: websocket, H2C")).upgrade.empty());
    CHECK(accepted("GET / HTTP/1.0\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n").upgrade.empty());
}

TEST_CASE("a flawed request is refused, with its cause") {
    const std::vector<std::pair<std::string, Flaw>> cases = {
        {starting("GET /"), Flaw::bad_start_line},
        {starting("GET /a b HTTP/1.1"), Flaw::bad_start_line},
        {starting("G(T / HTTP/1.1"), Flaw::bad_start_line},
        {starting("GET / HTTP/1.10"), Flaw::bad_start_line},
        {starting("GET / HTTP/1.2"), Flaw::unsupported_version},
        {"PRI * HTTP/2.0\r\n\r\n", Flaw::unsupported_version},
        {starting("CONNECT a:443 HTTP/1.1"), Flaw::unsupported_method},
        {starting("GET foo HTTP/1.1"), Flaw::bad_target},
        {starting("GET * HTTP/1.1"), Flaw::bad_target},
        {starting("GET /a#b HTTP/1.1"), Flaw::bad_target},
        {starting("GET /a\x01 HTTP/1.1"), Flaw::bad_target},
        {starting("GET /a\x7f HTTP/1.1"), Flaw::bad_target},
        {starting("GET ftp://a/ HTTP/1.1"), Flaw::bad_target},
        {starting("GET http://user@a/ HTTP/1.1"), Flaw::bad_target},

        {"GET / HTTP/1.1\r\n\r\n", Flaw::bad_host},
        {"GET / HTTP/1.1\r\nHost:\r\n\r\n", Flaw::bad_host},
        {"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", Flaw::bad_host},
        {post_with("Host: a"), Flaw::bad_host},
        {"GET / HTTP/1.1\nHost: a\n\n", Flaw::bad_line_ending},
        {"GET / HTTP/1.1\r\nHost: a\r\n\n", Flaw::bad_line_ending},
        {post_with("A: 1\nB: 2"), Flaw::bad_line_ending},
        {post_with("A: 1\rB: 2"), Flaw::bad_line_ending},
        {post_with("A : 1"), Flaw::bad_field},
        {post_with("A: \0"s), Flaw::bad_field},
        {post_with("A: 1\r\n 2"), Flaw::folded_field},
        {post_with("A:\r\n\t2"), Flaw::folded_field},
        {post_with("A:\r\n "), Flaw::folded_field},
        {post_with("A: 1\r\n " + std::string(5000, 'x')), Flaw::folded_field},
        {post_with("Content-Length: +1"), Flaw::bad_content_length},
        {post_with("Content-Length: 1\r\nContent-Length: 2"), Flaw::bad_content_length},
        {post_with("Content-Length: 9223372036854775808"), Flaw::bad_content_length},
        {post_with("Content-Length: 1\r\nTransfer-Encoding: chunked"), Flaw::ambiguous_length},
        {post_with("Transfer-Encoding: chunked\r\nContent-Length: 1"), Flaw::ambiguous_length},
        {post_with("Transfer-Encoding: gzip\r\nContent-Length: 1"), Flaw::ambiguous_length},
        {post_with("Transfer-Encoding:"), Flaw::bad_transfer_encoding},
        {post_with("Transfer-Encoding: xchunked"), Flaw::bad_transfer_encoding},
        {post_with("Transfer-Encoding: chunked x"), Flaw::bad_transfer_encoding},
        {post_with("Transfer-Encoding: chunked, gzip"), Flaw::bad_transfer_encoding},
        {post_with("Transfer-Encoding: gzip, chunked"), Flaw::bad_transfer_encoding},
        {post_with("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked"), Flaw::bad_transfer_encoding},
        {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", Flaw::bad_transfer_encoding},
        {post_with("Expect: 200-ok"), Flaw::unsupported_expectation},
        {post_with(repeated("A:\r\n", max_request_fields) + "B:"), Flaw::head_too_large},
        {post_with("Connection: " + repeated("a,", 5000) + "b"), Flaw::head_too_large},
    };
    for (const auto& [head, flaw] : cases) {
        CAPTURE(head.substr(0, 100));
        Request request;
        CHECK(name_of(parse_request(head, request)) == name_of(flaw));
    }
}

TEST_CASE("each flaw has a status and a sentence of its own") {
    CHECK(status_of(Flaw::folded_field) == 400);
    CHECK(status_of(Flaw::target_too_long) == 414);
    CHECK(status_of(Flaw::unsupported_expectation) == 417);
    CHECK(status_of(Flaw::head_too_large) == 431);
    CHECK(status_of(Flaw::unsupported_version) == 505);
    for (std::size_t i = 1; i < count_of<Flaw>; ++i)
        CHECK(describe(static_cast<Flaw>(i)) != describe(Flaw::none));
}

TEST_CASE("whatever is accepted has no line break in its fields") {
    CHECK(rc::check([] {
        const std::string lines =
            any_mix_of({"A: 1\r\n", "B:", "b", " ", "\r\n", "\r", "\n", "Connection: a\r\n"});
        const std::string bytes = post_with(lines.substr(0, *rc::gen::inRange<std::size_t>(0, 30)));
        const std::string head = bytes.substr(0, head_size(bytes));
        const auto is_clean = [](const Field& field) {
            return is_token(field.name) && field.value.find_first_of("\r\n") == std::string_view::npos;
        };

        Request request;
        if (parse_request(head, request) == Flaw::none)
            RC_ASSERT(std::ranges::all_of(request.fields, is_clean));
        const Parsed response("HTTP/1.1 200" + head.substr(head.find('\r')));
        if (response.flaw == "none") RC_ASSERT(std::ranges::all_of(response.fields, is_clean));
    }));
}

TEST_CASE("a response's framing follows from its status, its fields and the request") {
    const auto [head, kind, keep_alive] = GENERATE(table<std::string, Kind, bool>({
        {"HTTP/1.1 200 OK\r\nContent-Length: 0", Kind::length, true},
        {"HTTP/1.1 200\r\nContent-Length: 99999999999", Kind::length, true},
        {"HTTP/1.1 999 \r\nTransfer-Encoding: chunked", Kind::chunked, true},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding: unknown", Kind::until_close, false},
        {"HTTP/1.1 200", Kind::until_close, false},
        {"HTTP/1.1 103 Early Hints", Kind::none, true},
        {"HTTP/1.1 204 No Content\r\nConnection: close", Kind::none, false},
        {"HTTP/1.1 204 No Content\r\nContent-Length: 0", Kind::none, true},
        {"HTTP/1.1 204 No Content\r\nContent-Length: 5", Kind::none, false},
        {"HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked", Kind::none, false},
        {"HTTP/1.1 304 Not Modified\r\nContent-Length: 5", Kind::none, true},
        {"HTTP/1.0 200 OK\r\nContent-Length: 5", Kind::length, false},
    }));
    CAPTURE(head);
    const Parsed response(head + "\r\n\r\n");
    REQUIRE(response.flaw == "none");
    CHECK(response.framing.kind == kind);
    CHECK(response.keep_alive == keep_alive);
    CHECK(Parsed(head + "\r\n\r\n", true).framing.kind == Kind::none);
}

TEST_CASE("a response may be folded and large") {
    const std::string tags = repeated("tag ", 60'000) + "last";
    const Parsed response(
        "HTTP/1.1 200 Fine\r\nA: 1\r\n\t2\r\nxkey: " + tags + "\r\nContent-Length: 7\r\n\r\n", true);
    REQUIRE(response.flaw == "none");
    CHECK(response.reason == "Fine");
    CHECK(response.fields.find("a") == "1  \t2");
    CHECK((response.fields.find("xkey") == tags));
    CHECK(response.length == 7U);
    CHECK(Parsed("HTTP/1.1 101 \r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n").upgrade ==
          "websocket");
}

TEST_CASE("a response loses the blanks before its colons") {
    const Parsed response("HTTP/1.1 200 a : b\r\nCache-Control \t: private\r\nA: b : c\r\n d : e\r\n\r\n");
    REQUIRE(response.flaw == "none");
    CHECK(response.reason == "a : b");
    CHECK(response.fields.find("cache-control") == "private");
    CHECK(response.fields.find("a") == "b : c   d : e");
    CHECK(Parsed("HTTP/1.1 200 OK\r\n : 1\r\n\r\n").flaw == "bad_field");
}

TEST_CASE("a response in a transfer coding that would stay on its body is refused") {
    const std::string codings =
        GENERATE("gzip", "Deflate", "gzip, chunked", "unknown, chunked", "chunked, identity", "chunked,",
                 "chunked;a=b", "gzip\r\nTransfer-Encoding: unknown");
    CAPTURE(codings);
    CHECK(Parsed("HTTP/1.1 200 OK\r\nTransfer-Encoding: " + codings + "\r\n\r\n").flaw ==
          "bad_transfer_encoding");
}

TEST_CASE("Connection cannot make a response more shareable") {
    const Parsed response(
        "HTTP/1.1 200 OK\r\nConnection: a, set-cookie, cache-control, vary\r\nA: 1\r\nSet-Cookie: a=b\r\n"
        "Cache-Control: private\r\nVary: *\r\nProxy-Authenticate: x\r\nProxy-Authentication-Info: x\r\n\r\n");
    CHECK(names_in(response.fields) == "Set-Cookie Cache-Control Vary");
}

TEST_CASE("a flawed response is refused") {
    CHECK(Parsed("HTTP/1.1 099 Low\r\n\r\n").flaw == "bad_start_line");
    CHECK(Parsed("HTTP/1.1 2x0\r\n\r\n").flaw == "bad_start_line");
    CHECK(Parsed("SSH-2.0-OpenSSH\r\n\r\n").flaw == "bad_start_line");
    CHECK(Parsed("HTTP/1.1 200 OK\r\n A: 1\r\n\r\n").flaw == "bad_field");
    CHECK(Parsed("HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\nContent-Length: 1\r\n\r\n").flaw ==
          "ambiguous_length");
}

struct Decoded {
    std::string body;
    std::string unused;
    std::string_view state;
};

Decoded decode(Framing framing, const std::string& wire, std::size_t piece) {
    BodyDecoder decoder;
    decoder.reset(framing);
    Decoded result;
    for (std::size_t at = 0; at < wire.size(); at += piece) {
        result.unused += wire.substr(at, piece);
        const auto step = decoder.decode(result.unused);
        result.body += step.data;
        result.unused.erase(0, step.used);
        if (step.failed) return {.state = "failed"};
    }
    decoder.end_of_input();
    result.state = decoder.done() ? "done" : "cut short";
    return result;
}

TEST_CASE("a body ends where its framing says") {
    const std::size_t piece = GENERATE(1U, 2U, 100U);
    CHECK(decode({Kind::length, 3}, "abcdef", piece).unused == "def");
    CHECK(decode({Kind::length, 0}, "", piece).state == "done");
    CHECK(decode({Kind::length, 9}, "abc", piece).state == "cut short");
    CHECK(decode({Kind::until_close}, "abc", piece).body == "abc");
    CHECK(decode({Kind::until_close}, "abc", piece).state == "done");
    CHECK(decode({Kind::chunked}, "0\r\n\r\n", piece).state == "done");
    CHECK(decode({Kind::chunked}, "1\r\na\r\n", piece).state == "cut short");
    CHECK(decode({Kind::chunked}, "01;x=\"y\"\r\n0\r\n0;z\r\nA: 1\r\n\r\n", piece).body == "0");
}

TEST_CASE("bad or endless chunk framing fails") {
    const std::string filler(BodyDecoder::max_framing_size, 'x');
    const std::vector<std::string> wires = {"x\r\n",
                                            "-1\r\n",
                                            "1\r\nab\r\n0\r\n\r\n",
                                            "10000000000000000\r\n",
                                            "1\na\r\n0\r\n\r\n",
                                            "1;a=\"\n\"\r\na\r\n0\r\n\r\n",
                                            "0\r\nno colon\r\n\r\n",
                                            "1;" + filler + "\r\na\r\n0\r\n\r\n",
                                            "0\r\nA: " + filler + "\r\n\r\n",
                                            "0\r\n" + repeated("A: 1\r\n", 2000) + "\r\n"};
    const std::size_t piece = GENERATE(1U, 100'000U);
    for (const std::string& wire : wires) {
        CAPTURE(wire.substr(0, 30), piece);
        CHECK(decode({Kind::chunked}, wire, piece).state == "failed");
    }
}

TEST_CASE("chunks decode to what was encoded, however they are cut") {
    CHECK(rc::check([](const std::vector<std::string>& chunks, bool trailer) {
        std::string body;
        std::string wire;
        for (const std::string& chunk : chunks) {
            if (chunk.empty()) continue;
            append_chunk_line(wire, chunk.size());
            wire += chunk + "\r\n";
            body += chunk;
        }
        wire += trailer ? "0\r\nA: 1\r\n\r\nnext" : "0\r\n\r\nnext";
        const Decoded decoded = decode({Kind::chunked}, wire, *rc::gen::inRange<std::size_t>(1, 300));
        RC_ASSERT(decoded.body == body);
        RC_ASSERT(decoded.unused == "next");
    }));
}

TEST_CASE("whether chunks are accepted does not depend on how they are cut") {
    CHECK(rc::check([] {
        const std::string mix = any_mix_of(
            {"0", "1", "\r\n", "\r\n", "\r", "\n", ";a", "=\"", "\"", "A:", " ", "1\r\na\r\n", "0\r\n"});
        for (std::size_t start = 0; start < mix.size(); ++start) {
            const std::string wire = mix.substr(start, 16) + "\r\n\r\n";
            const Decoded bytewise = decode({Kind::chunked}, wire, 1);
            const Decoded at_once = decode({Kind::chunked}, wire, wire.size());
            RC_LOG() << rc::toString(wire) << '\n';
            RC_ASSERT((bytewise.state == "done") == (at_once.state == "done"));
            if (at_once.state == "done") RC_ASSERT(bytewise.body == at_once.body);
        }
    }));
}

}  // namespace
}  // namespace levee::http
