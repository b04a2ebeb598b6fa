#pragma once

#include <cstddef>

#include "kit/proxy.hpp"

/// What a running proxy takes from the system, and may take.
namespace kit {

/// Lowers a limit such as RLIMIT_NOFILE.
void limit(Proxy& proxy, int resource, std::size_t value);

std::size_t descriptors(Proxy& proxy);
std::size_t peak_memory(Proxy& proxy);

}  // namespace kit
