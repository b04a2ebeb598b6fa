#include "http/body.hpp"

#include <array>
#include <charconv>
#include <cstring>

#include "http/beast_parser.hpp"

namespace levee::http {

using BeastError = boost::beast::http::error;

class BodyDecoder::Chunked final : public BeastParser<false> {
public:
    Chunked() {
        // Beast reaches its chunk states only through a head.
        Error error;
        feed("HTTP/1.1 200 \r\nTransfer-Encoding: chunked\r\n\r\n", error);
    }

    Step decode(std::span<char> input) {
        Step step;
        gathered_ = input.first(0);
        while (!is_done() && !failed_ && step.used < input.size()) {
            const std::string_view rest(input.data() + step.used, input.size() - step.used);
            const std::size_t used = chunk_left_ > 0 ? take_data(rest) : take_framing(rest);
            if (used == 0) break;
            step.used += used;
        }
        step.data = {gathered_.data(), gathered_.size()};
        step.failed = failed_;
        return step;
    }

private:
    std::size_t take_data(std::string_view bytes) {
        Error error;
        return feed(bytes, error);
    }

    std::size_t take_framing(std::string_view bytes) {
        // Beast 1.81 asserts if it is twice offered less than the shortest body.
        constexpr std::string_view empty_body = "0\r\n\r\n";
        if (bytes.starts_with('0') && bytes.size() < empty_body.size()) return 0;

        Error error;
        const std::size_t used = feed(bytes.substr(0, max_framing_size - framing_taken_), error);
        if (error == BeastError::need_more) {
            failed_ = failed_ || framing_taken_ + bytes.size() >= max_framing_size;
        } else if (error) {
            failed_ = true;
        }
        framing_taken_ = chunk_left_ > 0 ? 0 : framing_taken_ + used;
        return used;
    }

    void on_chunk_header_impl(std::uint64_t size, Text extensions, Error& error) override {
        // Beast lets a line feed through in quotes, where another parser on the way may have ended the line.
        if (extensions.find('\n') != Text::npos) error = BeastError::bad_chunk_extension;
        chunk_left_ = size;
    }

    std::size_t on_chunk_body_impl(std::uint64_t left, Text data, Error&) override {
        char* const end = gathered_.data() + gathered_.size();
        std::memmove(end, data.data(), data.size());
        gathered_ = {gathered_.data(), gathered_.size() + data.size()};
        chunk_left_ = left - data.size();
        return data.size();
    }

    std::span<char> gathered_;
    std::uint64_t chunk_left_ = 0;
    std::size_t framing_taken_ =
        0;  ///< Since the last data. Later versions of Beast take trailers in pieces.
    bool failed_ = false;
};

BodyDecoder::BodyDecoder() = default;
BodyDecoder::~BodyDecoder() = default;

void BodyDecoder::reset(Framing framing) {
    framing_ = framing.has_body() ? framing : Framing{};
    chunked_ = framing.kind == Framing::Kind::chunked ? std::make_unique<Chunked>() : nullptr;
}

BodyDecoder::Step BodyDecoder::decode(std::span<char> input) {
    switch (framing_.kind) {
        case Framing::Kind::none: return {};
        case Framing::Kind::until_close: break;
        case Framing::Kind::length:
            input = input.first(std::min<std::uint64_t>(input.size(), framing_.length));
            skip(input.size());
            break;
        case Framing::Kind::chunked: {
            const Step step = chunked_->decode(input);
            if (chunked_->is_done()) framing_ = {};
            return step;
        }
    }
    return {.used = input.size(), .data = {input.data(), input.size()}};
}

void BodyDecoder::skip(std::uint64_t count) {
    framing_.length -= count;
    if (!framing_.has_body()) framing_ = {};
}

void BodyDecoder::end_of_input() {
    if (framing_.kind == Framing::Kind::until_close) framing_ = {};
}

void append_chunk_line(std::string& out, std::size_t size) {
    std::array<char, 2 * sizeof size> digits{};
    char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), size, 16).ptr;
    out.append(digits.data(), end).append("\r\n");
}

}  // namespace levee::http
