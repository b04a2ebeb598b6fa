#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "config/value.hpp"
#include "http/date.hpp"

/// Readers of single values. Ranges include both ends.
namespace levee::config {

struct Count {
    std::uint64_t least;
    std::uint64_t most;
    std::uint64_t operator()(const Value& value) const;
};

struct Size {
    std::uint64_t least;
    std::uint64_t most;
    std::uint64_t operator()(const Value& value) const;
};

struct Period {
    Duration least;
    Duration most;
    Duration operator()(const Value& value) const;
};

/// In events a second.
struct Rate {
    double least;
    double most;
    double operator()(const Value& value) const;
};

/// As a fraction.
struct Percentage {
    double least;
    double most;
    double operator()(const Value& value) const;
};

struct Text {
    std::string_view expected;
    bool (*is_valid)(std::string_view);
    std::string operator()(const Value& value) const;
};

bool read_switch(const Value& value);

}  // namespace levee::config
