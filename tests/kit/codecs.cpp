#include "kit/codecs.hpp"

#include <cstdint>
#include <memory>
#include <stdexcept>

#include <brotli/decode.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

namespace kit {
namespace {

constexpr std::size_t step = std::size_t{64} * 1024;
constexpr int gzip_window = MAX_WBITS + 16;  // The 16 asks zlib for the gzip wrapper.

struct Decoding {
    std::string text;
    bool whole = false;  ///< The stream ended, and no byte came after it.
};

Decoding gunzip(const std::string& bytes) {
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                    .avail_in = static_cast<uInt>(bytes.size())};
    std::string text;
    int result = inflateInit2(&stream, gzip_window);
    while (result == Z_OK) {
        text.resize(stream.total_out + step);
        stream.next_out = reinterpret_cast<Bytef*>(&text[stream.total_out]);
        stream.avail_out = step;
        result = inflate(&stream, Z_SYNC_FLUSH);
    }
    text.resize(stream.total_out);
    inflateEnd(&stream);
    return {std::move(text), result == Z_STREAM_END && stream.avail_in == 0};
}

Decoding unbrotli(const std::string& bytes) {
    const std::unique_ptr<BrotliDecoderState, decltype(&BrotliDecoderDestroyInstance)> state(
        BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
    const auto* next = reinterpret_cast<const std::uint8_t*>(bytes.data());
    std::size_t left = bytes.size();
    std::string text;
    BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT) {
        std::size_t room = step;
        text.resize(text.size() + room);
        auto* out = reinterpret_cast<std::uint8_t*>(&text[text.size() - room]);
        result = BrotliDecoderDecompressStream(state.get(), &left, &next, &room, &out, nullptr);
        text.resize(text.size() - room);
    }
    return {std::move(text), result == BROTLI_DECODER_RESULT_SUCCESS && left == 0};
}

Decoding unzstd(const std::string& bytes) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    ZSTD_outBuffer out{};
    std::string text;
    std::size_t owed = 1;
    while (owed != 0 && ZSTD_isError(owed) == 0 && (in.pos < in.size || out.pos == out.size)) {
        text.resize(out.pos + step);
        out = {text.data(), text.size(), out.pos};
        owed = ZSTD_decompressStream(context.get(), &out, &in);
    }
    text.resize(out.pos);
    return {std::move(text), owed == 0 && in.pos == in.size};
}

Decoding decode(const std::string& coding, const std::string& bytes) {
    if (coding == "gzip") return gunzip(bytes);
    if (coding == "br") return unbrotli(bytes);
    if (coding == "zstd") return unzstd(bytes);
    return {bytes, coding.empty()};
}

}  // namespace

std::string prose(std::size_t size) {
    std::string text = noise(size);
    for (char& letter : text) letter = "etaoinshrdlucm \n"[static_cast<unsigned char>(letter) % 16];
    return text;
}

std::string decoded(const Response& response) {
    const std::string coding = response.header("Content-Encoding");
    Decoding decoding = decode(coding, response.body);
    if (!decoding.whole || !response.complete) throw std::runtime_error("not a whole '" + coding + "' body");
    return std::move(decoding.text);
}

std::string gzip_bomb(std::size_t mebibytes) {
    const std::string zeros(std::size_t{1} << 20U, '\0');
    std::string member(step, '\0');
    z_stream stream{.next_in = reinterpret_cast<const Bytef*>(zeros.data()),
                    .avail_in = static_cast<uInt>(zeros.size()),
                    .next_out = reinterpret_cast<Bytef*>(member.data()),
                    .avail_out = step};
    deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, gzip_window, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    deflate(&stream, Z_FINISH);
    member.resize(stream.total_out);
    deflateEnd(&stream);

    std::string members;
    while (mebibytes-- > 0) members += member;
    return members;
}

std::string gunzipped_so_far(const std::string& bytes) {
    return gunzip(bytes).text;
}

}  // namespace kit
