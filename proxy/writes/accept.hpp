#pragma once

#include "writes/writer.hpp"

namespace levee::writes {

/// Whether a counter or a queue answers this request.
bool is_buffered(const policy::Inquiry& inquiry);

Task<> answer(Writer& writer, cache::Exchange exchange);

/// Whether a backend could take the path for one that only the proxy may post to.
bool is_internal(const config::Config& config, std::string_view path);

}  // namespace levee::writes
