#include "cache/codecs.hpp"

#include <span>

#include <brotli/encode.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

namespace levee::cache {
namespace {

// Each of these returns how much of `out` it filled, or 0 if that was too small. A client waits for the
// result, so the levels are those past which much more time buys little.

std::size_t gzip(std::string_view body, std::span<char> out) {
    constexpr int with_gzip_wrapper = 16;
    z_stream stream{};
    if (deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + with_gzip_wrapper, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return 0;
    stream.next_in = reinterpret_cast<const Bytef*>(body.data());
    stream.avail_in = static_cast<uInt>(body.size());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = static_cast<uInt>(out.size());
    const std::size_t size = deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;
    deflateEnd(&stream);
    return size;
}

std::size_t brotli(std::string_view body, std::span<char> out) {
    std::size_t size = out.size();
    const bool fitted = BrotliEncoderCompress(5, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, body.size(),
                                              reinterpret_cast<const std::uint8_t*>(body.data()), &size,
                                              reinterpret_cast<std::uint8_t*>(out.data())) == BROTLI_TRUE;
    return fitted ? size : 0;
}

std::size_t zstd(std::string_view body, std::span<char> out) {
    const std::size_t size = ZSTD_compress(out.data(), out.size(), body.data(), body.size(), 7);
    return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace

std::string encode(http::Coding coding, std::string_view body) {
    std::string out(body.size(), '\0');
    switch (coding) {
        case http::Coding::gzip: out.resize(gzip(body, out)); break;
        case http::Coding::br: out.resize(brotli(body, out)); break;
        case http::Coding::zstd: out.resize(zstd(body, out)); break;
        case http::Coding::identity: out.clear(); break;
    }
    return out;
}

}  // namespace levee::cache
