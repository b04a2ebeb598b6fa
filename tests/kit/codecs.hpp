#pragma once

#include <cstddef>
#include <string>

#include "kit/message.hpp"

namespace kit {

/// Text that compresses to about half, yet has no period.
std::string prose(std::size_t size);

/// The body without its Content-Encoding. Throws unless it is exactly one whole stream in that coding.
std::string decoded(const Response& response);

/// A gzip stream of so many mebibytes of zeros, in about a kilobyte for each.
std::string gzip_bomb(std::size_t mebibytes);

/// As much as a client can make of the beginning of a gzip stream.
std::string gunzipped_so_far(const std::string& bytes);

}  // namespace kit
