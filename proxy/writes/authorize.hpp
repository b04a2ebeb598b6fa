#pragma once

#include "writes/writer.hpp"

namespace levee::writes {

/// Asks the route's `authorize` path, if it has one, or remembers what that said. Returns 200, or else the
/// status to refuse the write with.
Task<int> authorize(Writer& writer, const policy::Inquiry& inquiry);

}  // namespace levee::writes
