/// What is read from a date or a range reads the same once it is written, and a range stays in its body.

#include <limits>
#include <string>

#include <fmt/core.h>

#include "fuzz.hpp"
#include "http/date.hpp"
#include "policy/range.hpp"

namespace levee::fuzz {
namespace {

namespace chrono = std::chrono;
using Kind = policy::Selection::Kind;

constexpr Time now = chrono::sys_days(chrono::year(2027) / 1 / 1);
constexpr Time year_10000 = chrono::sys_days(chrono::year(10000) / 1 / 1);

void check_written(Time time) {
    std::string written;
    http::append_date(written, time);
    HOLDS(http::parse_date(written, now) == time);
}

void check_range(std::string_view range, std::uint64_t size) {
    const policy::Selection selected = policy::select_range(range, size);
    if (selected.kind != Kind::range) return;
    HOLDS(selected.count > 0 && selected.first < size && selected.count <= size - selected.first);

    const std::string span = fmt::format("{}-{}", selected.first, selected.first + selected.count - 1);
    std::string field;
    policy::append_content_range(field, selected, size);
    HOLDS(field == fmt::format("Content-Range: bytes {}/{}\r\n", span, size));
    const policy::Selection again = policy::select_range("bytes=" + span, size);
    HOLDS(again.kind == Kind::range && again.first == selected.first && again.count == selected.count);
}

void check(std::string_view input) {
    const std::string_view text = take_line(input);
    const std::uint64_t number = http::parse_number(input).value_or(1000);

    // A leap second at the end of 9999 is the one date that four digits cannot say again.
    if (const auto time = http::parse_date(text, now); time && *time < year_10000) check_written(*time);
    check_written(year_10000 - chrono::seconds(1 + number % 315'000'000'000));
    check_range(text, std::min<std::uint64_t>(number, std::numeric_limits<std::int64_t>::max()));
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
