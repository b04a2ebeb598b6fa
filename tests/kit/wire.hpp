#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "kit/message.hpp"
#include "kit/socket.hpp"

/// HTTP/1.1 on a socket. The readers judge the proxy's output, so they throw at anything ill-formed.
namespace kit {

struct Head {
    std::string start_line;
    Fields fields;
};

/// Nothing if the peer closed before the head's end.
std::optional<Head> read_head(Socket& socket);
std::string serialize(const Head& head);

/// Whether the fields say where the body ends.
bool is_framed(const Fields& fields);
bool is_chunked(const Fields& fields);
bool allows_body(int status);

/// One chunk. The empty one ends a body.
std::string chunk(std::string_view data);

/// Takes the framing off one body.
class BodyReader {
public:
    /// Where the body ends if its fields do not say.
    enum class Unframed { empty, until_close };

    BodyReader() = default;
    BodyReader(const Fields& fields, Unframed unframed);

    /// Fewer than `size` bytes only at the body's end.
    std::string read(Socket& socket, std::size_t size = unlimited);
    bool complete() const { return state_ == State::complete; }

private:
    enum class State { sized, until_close, chunk_size, chunk_data, chunk_end, trailer, complete, broken };

    std::string read_data(Socket& socket, std::size_t limit);
    void read_chunk_framing(Socket& socket);

    State state_ = State::complete;
    std::size_t remaining_ = unlimited;
};

}  // namespace kit
