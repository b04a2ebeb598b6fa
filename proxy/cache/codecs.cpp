#include "cache/codecs.hpp"

#include <new>

#include <brotli/encode.h>
#include <libdeflate.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

namespace levee::cache {
namespace {

// A client waits for the result, so these are the levels past which much more time buys little.
constexpr int gzip_level = 6;
constexpr int brotli_level = 5;
constexpr int zstd_level = 7;

/// libdeflate is faster than zlib, but takes only whole bodies.
std::string gzip(std::string_view body) {
    thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>
        compressor(libdeflate_alloc_compressor(gzip_level), libdeflate_free_compressor);
    if (!compressor) throw std::bad_alloc();
    std::string out(body.size(), '\0');
    out.resize(libdeflate_gzip_compress(compressor.get(), body.data(), body.size(), out.data(), out.size()));
    return out;
}

std::string brotli(std::string_view body) {
    std::string out(body.size(), '\0');
    std::size_t size = out.size();
    const bool fitted =
        BrotliEncoderCompress(brotli_level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, body.size(),
                              reinterpret_cast<const std::uint8_t*>(body.data()), &size,
                              reinterpret_cast<std::uint8_t*>(out.data())) == BROTLI_TRUE;
    out.resize(fitted ? size : 0);
    return out;
}

std::string zstd(std::string_view body) {
    std::string out(body.size(), '\0');
    const std::size_t size = ZSTD_compress(out.data(), out.size(), body.data(), body.size(), zstd_level);
    out.erase(ZSTD_isError(size) != 0 ? 0 : size);
    return out;
}

}  // namespace

Gzip::Gzip() : stream_(std::make_unique<z_stream>()) {
    constexpr int with_gzip_wrapper = 16;
    if (deflateInit2(stream_.get(), gzip_level, Z_DEFLATED, MAX_WBITS + with_gzip_wrapper, 8,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        throw std::bad_alloc();
    }
}

Gzip::~Gzip() {
    deflateEnd(stream_.get());
}

std::string Gzip::add(std::string_view data, bool last) {
    constexpr std::size_t room_to_flush = 64;
    std::string out(deflateBound(stream_.get(), data.size()) + room_to_flush, '\0');
    stream_->next_in = reinterpret_cast<const Bytef*>(data.data());
    stream_->avail_in = static_cast<uInt>(data.size());
    stream_->next_out = reinterpret_cast<Bytef*>(out.data());
    stream_->avail_out = static_cast<uInt>(out.size());
    deflate(stream_.get(), last ? Z_FINISH : Z_SYNC_FLUSH);
    out.erase(out.size() - stream_->avail_out);
    return out;
}

std::string encode(http::Coding coding, std::string_view body) {
    std::string out;
    switch (coding) {
        case http::Coding::gzip: out = gzip(body); break;
        case http::Coding::br: out = brotli(body); break;
        case http::Coding::zstd: out = zstd(body); break;
        case http::Coding::identity: break;
    }
    return out.size() < body.size() ? out : std::string();
}

}  // namespace levee::cache
