#include "config/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "config/config.hpp"
#include "http/text.hpp"

namespace levee::config {
namespace {

struct Unit {
    std::uint64_t factor;
    std::array<std::string_view, 5> names;  ///< Messages use the first.
};

constexpr Unit time_units[] = {
    {1, {"ms", "msec", "millisecond", "milliseconds"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {60'000, {"m", "min", "mins", "minute", "minutes"}},
    {3'600'000, {"h", "hr", "hrs", "hour", "hours"}},
    {86'400'000, {"d", "day", "days"}},
    {604'800'000, {"w", "week", "weeks"}},
};

constexpr Unit size_units[] = {
    {1, {"B", "byte", "bytes"}},     {KiB, {"KiB", "Ki", "KB", "K"}}, {MiB, {"MiB", "Mi", "MB", "M"}},
    {GiB, {"GiB", "Gi", "GB", "G"}}, {TiB, {"TiB", "Ti", "TB", "T"}},
};

constexpr std::string_view numerals = "0123456789.";

/// Cuts a number without sign or exponent off the front.
std::optional<double> take_number(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of(numerals));
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
    text = http::trim(text.substr(digits.size()));
    return number;
}

std::optional<double> factor_of(std::string_view name, std::span<const Unit> units) {
    if (name.empty()) return std::nullopt;
    for (const Unit& unit : units) {
        for (const std::string_view known : unit.names) {
            if (http::iequals(name, known)) return static_cast<double>(unit.factor);
        }
    }
    return std::nullopt;
}

std::optional<double> milliseconds_in(std::string_view unit) {
    if (unit == "M") return std::nullopt;  // A month to nginx and systemd.
    return factor_of(unit, time_units);
}

/// Stops far above every setting's range, where the conversion is still defined.
std::int64_t to_integer(double number) {
    return std::llround(std::min(number, 1e18));
}

bool is_zero(std::string_view text) {
    return take_number(text) == 0.0 && text.empty();
}

std::string in_largest_unit(std::uint64_t quantity, std::span<const Unit> units) {
    if (quantity == 0) return "0";
    const auto unit = std::find_if(units.rbegin(), units.rend(),
                                   [&](const Unit& candidate) { return quantity % candidate.factor == 0; });
    return std::to_string(quantity / unit->factor).append(unit->names[0]);
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
    if (is_zero(text)) return Duration(0);
    double total = 0;
    do {
        const auto number = take_number(text);
        const std::string_view unit = text.substr(0, text.find_first_of(numerals));
        const auto factor = milliseconds_in(http::trim(unit));
        if (!number || !factor) return std::nullopt;
        total += *number * *factor;
        text.remove_prefix(unit.size());
    } while (!text.empty());
    return Duration(to_integer(total));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
    if (is_zero(text)) return 0;
    const auto number = take_number(text);
    const auto factor = factor_of(text, size_units);
    if (!number || !factor) return std::nullopt;
    return static_cast<std::uint64_t>(to_integer(*number * *factor));
}

std::optional<double> parse_rate(std::string_view text) {
    if (is_zero(text)) return 0;
    const auto number = take_number(text);
    if (!number || !text.starts_with('/')) return std::nullopt;
    const auto period = milliseconds_in(http::trim(text.substr(1)));
    if (!period) return std::nullopt;
    return *number * 1000 / *period;
}

std::optional<double> parse_percentage(std::string_view text) {
    if (is_zero(text)) return 0;
    const auto number = take_number(text);
    if (!number || text != "%") return std::nullopt;
    return *number / 100;
}

std::optional<bool> parse_switch(std::string_view text) {
    for (const std::string_view word : {"true", "yes", "on"}) {
        if (http::iequals(text, word)) return true;
    }
    for (const std::string_view word : {"false", "no", "off"}) {
        if (http::iequals(text, word)) return false;
    }
    return std::nullopt;
}

bool lacks_unit(std::string_view text) {
    return take_number(text) && text.empty();
}

std::string format_duration(Duration duration) {
    return in_largest_unit(static_cast<std::uint64_t>(duration.count()), time_units);
}

std::string format_size(std::uint64_t bytes) {
    return in_largest_unit(bytes, size_units);
}

}  // namespace levee::config
