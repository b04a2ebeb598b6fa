#pragma once

#include <cstddef>
#include <string>

#include "kit/origin.hpp"
#include "kit/redis.hpp"

/// Large bodies, and ranges of them.
namespace kit {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// The proxy stores a longer body in pieces of this size.
inline constexpr std::size_t piece_size = mebibyte / 2;

/// More than a client's sockets and a fill's last few pieces hold, so a client that does not read is left
/// behind.
inline constexpr std::size_t beyond_buffers = 12 * mebibyte;

/// The field that asks for `count` bytes.
Field range(std::size_t first, std::size_t count);

/// What a file server makes of the request: `whole`, or the 206 for a `range` of it.
Response ranged(const Request& request, const Response& whole);

/// The name of the key that holds this piece of the body.
std::string key_of_piece(const Redis& redis, const std::string& body, std::size_t index);

}  // namespace kit
