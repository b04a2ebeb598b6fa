#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/date.hpp"

/// Quantities as people write them. Letter case and a space before the unit do not matter. Only 0 needs no
/// unit.
namespace levee::config {

/// `500ms`, `1.5s`, `1h30m`, `2 days`.
std::optional<Duration> parse_duration(std::string_view text);

/// `512B`, `256m`, `256MB`, `1.5 GiB`, in bytes. Every unit is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// `100/s`, `6000/m`, in events a second.
std::optional<double> parse_rate(std::string_view text);

/// `10%`, as a fraction.
std::optional<double> parse_percentage(std::string_view text);

/// `true`, `yes`, `on` and their opposites.
std::optional<bool> parse_switch(std::string_view text);

/// Whether the text is a number and nothing else.
bool lacks_unit(std::string_view text);

/// In the largest unit that divides the quantity.
std::string format_duration(Duration duration);
std::string format_size(std::uint64_t bytes);

}  // namespace levee::config
