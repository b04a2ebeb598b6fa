#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "http/text.hpp"

/// Ends the run, and so keeps the input, unless the property holds.
#define HOLDS(...) ((__VA_ARGS__) ? void() : ::levee::fuzz::fail(__FILE__, __LINE__, #__VA_ARGS__))

/// Makes a function of one string_view this program's fuzz target.
#define FUZZ(function)                                                                  \
    extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { \
        function({reinterpret_cast<const char*>(data), size});                          \
        return 0;                                                                       \
    }

namespace levee::fuzz {

[[noreturn]] inline void fail(const char* file, int line, const char* property) {
    std::fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    std::abort();
}

/// An input that has several parts has one on each line.
inline std::string_view take_line(std::string_view& input) {
    return http::take_until(input, '\n');
}

}  // namespace levee::fuzz
