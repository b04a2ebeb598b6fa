#include "store/label.hpp"

#include <fmt/core.h>

#include "http/text.hpp"

namespace levee::store {

std::int64_t microseconds(Time time) {
    return std::max<std::int64_t>(time.time_since_epoch().count(), 0);
}

std::string Label::of(const Entry& entry, std::uint64_t run) {
    std::string text = fmt::format("{} {} {}\n", microseconds(entry.facts().requested),
                                   microseconds(entry.terms().expires), run);
    if (!entry.is_part())
        text += Entry::make(entry.facts(), {.key = entry.key(), .tags = entry.tags()})->bytes();
    return text;
}

Label::Label(std::string_view text) {
    const auto take_number = [&](char separator) {
        return http::parse_number(http::take_until(text, separator)).value_or(0);
    };
    requested = take_number(' ');
    take_number(' ');
    run = take_number('\n');
    outline_ = text;
}

}  // namespace levee::store
