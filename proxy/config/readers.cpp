#include "config/readers.hpp"

#include <fmt/format.h>

#include "config/units.hpp"
#include "http/text.hpp"

namespace levee::config {
namespace {

template <class Range>
auto read_quantity(const Value& value, const Range& range, auto parse, std::string_view expected) {
    const std::string text = value.text(expected);
    const auto quantity = parse(text);
    const bool needs_unit = !quantity && !std::is_same_v<Range, Count> && lacks_unit(text);
    if (!quantity || *quantity < range.least || *quantity > range.most) {
        value.refuse(expected, needs_unit ? "the number needs a unit" : "");
    }
    return *quantity;
}

}  // namespace

std::uint64_t Count::operator()(const Value& value) const {
    return read_quantity(value, *this, http::parse_number,
                         fmt::format("a whole number from {} to {}", least, most));
}

std::uint64_t Size::operator()(const Value& value) const {
    return read_quantity(
        value, *this, parse_size,
        fmt::format("a size from {} to {} (in B, KiB, MiB or GiB)", format_size(least), format_size(most)));
}

Duration Period::operator()(const Value& value) const {
    return read_quantity(value, *this, parse_duration,
                         fmt::format("a duration from {} to {} (in ms, s, m, h or d)", format_duration(least),
                                     format_duration(most)));
}

double Rate::operator()(const Value& value) const {
    return read_quantity(value, *this, parse_rate, fmt::format("a rate from {}/s to {}/s", least, most));
}

double Percentage::operator()(const Value& value) const {
    return read_quantity(value, *this, parse_percentage,
                         fmt::format("a percentage from {:g}% to {:g}%", least * 100, most * 100));
}

std::string Text::operator()(const Value& value) const {
    std::string text = value.text(expected);
    if (!is_valid(text)) value.refuse(expected);
    return text;
}

bool read_switch(const Value& value) {
    constexpr std::string_view expected = "true or false";
    const auto on = parse_switch(value.text(expected));
    if (!on) value.refuse(expected);
    return *on;
}

}  // namespace levee::config
