#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "http/coding.hpp"

struct z_stream_s;  // NOLINT(readability-identifier-naming)

namespace levee::cache {

/// Empty if the result would be no shorter.
std::string encode(http::Coding coding, std::string_view body);

/// Compresses a body as it comes.
class Gzip {
public:
    Gzip();
    ~Gzip();

    /// All that is needed to decode the data so far.
    std::string add(std::string_view data, bool last);

private:
    std::unique_ptr<z_stream_s> stream_;
};

}  // namespace levee::cache
