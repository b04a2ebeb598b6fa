#pragma once

#include <cstdint>
#include <random>

namespace levee::net {

/// Different in every process, and not to be guessed.
inline std::uint64_t random_seed() {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
}

/// One thread's random numbers.
class Dice {
public:
    std::uint64_t roll() { return engine_(); }

    /// Uniform in [0, 1).
    double chance() { return static_cast<double>(roll() >> 11) * 0x1p-53; }

private:
    std::mt19937_64 engine_{random_seed()};
};

}  // namespace levee::net
