#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "http/message.hpp"

namespace levee::http {

/// Takes the framing off a body as its bytes arrive. Chunk extensions and trailers are dropped.
class BodyDecoder {
public:
    struct Step {
        std::size_t used = 0;   ///< Input to discard. The rest must be offered again, with more.
        std::string_view data;  ///< All the body bytes in the used input, moved together within it.
        bool failed = false;    ///< Bad chunk framing, or a chunk line or trailer past `max_framing_size`.
    };

    static constexpr std::size_t max_framing_size = std::size_t{8} * 1024;

    BodyDecoder();
    ~BodyDecoder();

    void reset(Framing framing);
    Step decode(std::span<char> input);

    /// How many bytes are sure to follow that need no decoding. Up to so many may be taken past it, and
    /// skipped.
    std::uint64_t known_rest() const { return framing_.length; }
    void skip(std::uint64_t count);

    /// The peer has closed: that ends a body framed by the close, and no other.
    void end_of_input();
    bool done() const { return framing_.kind == Framing::Kind::none; }

private:
    class Chunked;
    Framing framing_;  ///< What is still to come.
    std::unique_ptr<Chunked> chunked_;
};

/// Appends the line that opens a chunk of this size.
void append_chunk_line(std::string& out, std::size_t size);

}  // namespace levee::http
