#include <random>

#include <rapidcheck.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "cache/codecs.hpp"
#include "cache/uncacheable.hpp"
#include "cache/window.hpp"
#include "kit/catch.hpp"
#include "store/entry.hpp"

namespace levee::cache {
namespace {

using namespace std::chrono_literals;
using http::Coding;
using store::piece_size;

std::string noise(std::size_t size) {
    std::minstd_rand random(1);
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
    return bytes;
}

std::string_view long_body() {
    static const std::string body = noise((Window::max_pieces + 2) * piece_size);
    return body;
}

/// As a fill does: a piece is sealed as soon as it is full.
void pour(Window& window, std::string_view data) {
    while (!data.empty()) {
        data.remove_prefix(window.append(data));
        if (window.last_piece().size() == piece_size) window.seal();
    }
}

TEST_CASE("a window's slices never change, however the body arrives and whatever length was promised") {
    CHECK(rc::check([] {
        Window window;
        window.expect(*rc::gen::element<std::optional<std::uint64_t>>(std::nullopt, 10, long_body().size()));
        std::vector<std::pair<std::uint64_t, Slice>> slices;
        for (int chunk = 0; chunk < 6; ++chunk) {
            const std::uint64_t offset = window.size();
            const auto size = *rc::gen::element<std::size_t>(1, 20, 5000, piece_size - 1, piece_size);
            pour(window, long_body().substr(offset, size));
            RC_ASSERT(window.size() == offset + size);
            slices.emplace_back(offset, window.from(offset).value());
            RC_ASSERT(slices.back().second.bytes.size() == std::min(size, piece_size - offset % piece_size));
        }
        for (const auto& [offset, slice] : slices)
            RC_ASSERT(long_body().substr(offset).starts_with(slice.bytes));
    }));
}

TEST_CASE("a window keeps its last pieces and every checksum, and says what will go next") {
    Window window;
    for (std::size_t piece = 0; piece < Window::max_pieces + 2; ++piece) {
        const std::uint64_t kept = window.kept_from_next();
        CHECK((kept > 0) == (piece >= Window::max_pieces));
        const std::string_view bytes = long_body().substr(piece * piece_size, piece_size);
        pour(window, bytes);
        CHECK(window.checksums().at(piece) == store::checksum_of(bytes));
        CHECK(window.from(kept));
        if (kept > 0) CHECK_FALSE(window.from(kept - 1));
    }
}

TEST_CASE("a piece of known length is never copied to grow") {
    Window window;
    window.expect(10'000);
    window.append("a");
    window.append(long_body().substr(0, 99));
    const Slice early = window.from(0).value();
    window.append(long_body().substr(0, 9900));
    CHECK(window.from(0).value().owner == early.owner);
    CHECK(early.owner->capacity() < 11'000);
}

struct Marks {
    static constexpr Time now{1'800'000'000s};

    Uncacheable keys{1};
    policy::Inquiry page{.key = "http://site/page"};
};

TEST_CASE_METHOD(Marks, "a key is uncacheable for a while, or until it is cleared") {
    CHECK_FALSE(keys.has(page, now));
    keys.mark(page, now);
    CHECK(keys.has(page, now - 1ms));
    CHECK(keys.has(page, now + Uncacheable::remembered_for - 1ms));
    CHECK_FALSE(keys.has(page, now + Uncacheable::remembered_for));
    CHECK_FALSE(keys.has(page, now - 1h));
    keys.clear(page);
    CHECK_FALSE(keys.has(page, now));
}

TEST_CASE_METHOD(Marks, "what a user with credentials got says nothing about the others") {
    const policy::Inquiry logged_in{.key = page.key, .credentials = policy::Credentials::cookie};
    keys.mark(logged_in, now);
    CHECK_FALSE(keys.has(page, now));
    keys.clear(page);
    CHECK(keys.has(logged_in, now));
}

TEST_CASE_METHOD(Marks, "keys that share a slot are not taken for each other") {
    constexpr int count = 5000;
    const auto count_marked = [&](const std::string& prefix) {
        int marked = 0;
        for (int number = 0; number < count; ++number)
            marked += keys.has({.key = prefix + std::to_string(number)}, now) ? 1 : 0;
        return marked;
    };
    for (int number = 0; number < count; ++number) keys.mark({.key = "a" + std::to_string(number)}, now);
    const int remembered = count_marked("a");
    CHECK(remembered > count * 9 / 10);
    CHECK(count_marked("b") == 0);
    for (int number = 0; number < count; ++number) keys.clear({.key = "b" + std::to_string(number)});
    CHECK(count_marked("a") == remembered);
}

struct Inflated {
    std::string text;
    bool ended = false;
};

Inflated gunzip(std::string_view bytes, std::size_t expected_size) {
    std::string text(expected_size + 1, '\0');
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                    .avail_in = static_cast<uInt>(bytes.size()),
                    .next_out = reinterpret_cast<Bytef*>(text.data()),
                    .avail_out = static_cast<uInt>(text.size())};
    constexpr int gzip_only = 16;
    REQUIRE(inflateInit2(&stream, MAX_WBITS + gzip_only) == Z_OK);
    const bool ended = inflate(&stream, Z_SYNC_FLUSH) == Z_STREAM_END;
    text.resize(stream.total_out);
    inflateEnd(&stream);
    return {text, ended};
}

TEST_CASE("a body that repeats itself is compressed") {
    const std::string body = noise(1000) + noise(1000) + noise(1000);
    for (const Coding coding : {Coding::gzip, Coding::br, Coding::zstd}) {
        CHECK(encode(coding, body).size() > 1000);
        CHECK(encode(coding, body).size() < 1200);
    }

    const Inflated inflated = gunzip(encode(Coding::gzip, body), body.size());
    CHECK(inflated.ended);
    CHECK(inflated.text == body);

    const std::string packed = encode(Coding::zstd, body);
    std::string unpacked(body.size(), '\0');
    CHECK(ZSTD_decompress(unpacked.data(), unpacked.size(), packed.data(), packed.size()) == body.size());
    CHECK(unpacked == body);
}

TEST_CASE("a coding that would not shorten the body gives nothing") {
    for (const Coding coding : {Coding::gzip, Coding::br, Coding::zstd}) {
        for (const std::size_t size : {0U, 1U, 5000U}) CHECK(encode(coding, noise(size)).empty());
    }
    CHECK(encode(Coding::identity, std::string(5000, 'a')).empty());
}

TEST_CASE("each part of a gzip stream can be decoded as soon as it is sent") {
    Gzip gzip;
    std::string body;
    std::string sent;
    for (const std::string& data :
         {std::string("a"), std::string(), noise(200'000), std::string(9000, 'b')}) {
        body += data;
        sent += gzip.add(data, false);
        const Inflated so_far = gunzip(sent, body.size());
        CHECK((so_far.text == body && !so_far.ended));
    }
    const Inflated whole = gunzip(sent + gzip.add("", true), body.size());
    CHECK((whole.text == body && whole.ended));
}

}  // namespace
}  // namespace levee::cache
