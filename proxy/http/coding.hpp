#pragma once

#include "http/message.hpp"
#include "http/names.hpp"

namespace levee::http {

LEVEE_NAMED_ENUM(Coding, identity, gzip, br, zstd)

/// The coding to answer these request fields with: the highest weight in Accept-Encoding, and among equals
/// br, then zstd, then gzip. Identity if none of them is acceptable.
Coding preferred_coding(const Fields& request);

bool accepts(const Fields& request, Coding coding);

}  // namespace levee::http
