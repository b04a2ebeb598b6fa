#pragma once

#include <chrono>

#include "http/date.hpp"

namespace levee::net {

inline Time wall_clock() {
    return std::chrono::time_point_cast<Time::duration>(std::chrono::system_clock::now());
}

}  // namespace levee::net
