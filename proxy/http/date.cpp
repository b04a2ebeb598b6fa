#include "http/date.hpp"

#include <array>
#include <iterator>

#include <fmt/format.h>

#include "http/text.hpp"

namespace levee::http {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 7> day_names = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                       "Thursday", "Friday", "Saturday"};
constexpr std::array<std::string_view, 12> month_names = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                          "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

// What follows the name of the day. Digits: d(ay), y(ear), h(our), n (minute), s(econd), and e for a digit of
// the day or a space. b is a letter of the month.
constexpr std::string_view preferred_layout = ", dd bbb yyyy hh:nn:ss GMT";
constexpr std::string_view rfc850_layout = ", dd-bbb-yy hh:nn:ss GMT";
constexpr std::string_view asctime_layout = " bbb ed hh:nn:ss yyyy";

struct Parts {
    int year = 0;
    int month = 0;
    int day = 0;
    int hour = 0;
    int minute = 0;
    int second = 0;
};

int* number_for(char symbol, Parts& parts) {
    switch (symbol) {
        case 'y': return &parts.year;
        case 'd':
        case 'e': return &parts.day;
        case 'h': return &parts.hour;
        case 'n': return &parts.minute;
        case 's': return &parts.second;
        default: return nullptr;
    }
}

/// 13 for a name that is no month's.
int month_number(std::string_view name) {
    const auto month = std::ranges::find_if(month_names, [name](auto known) { return iequals(name, known); });
    return static_cast<int>(month - month_names.begin()) + 1;
}

std::optional<Parts> read_layout(std::string_view text, std::string_view layout) {
    if (text.size() != layout.size()) return std::nullopt;
    Parts parts{.month = month_number(text.substr(layout.find('b'), 3))};
    for (std::size_t i = 0; i < layout.size(); ++i) {
        if (layout[i] == 'b' || (layout[i] == 'e' && text[i] == ' ')) continue;
        int* const number = number_for(layout[i], parts);
        if (number ? !is_digit(text[i]) : lower(text[i]) != lower(layout[i])) return std::nullopt;
        if (number) *number = *number * 10 + (text[i] - '0');
    }
    return parts;
}

/// The latest year with these last digits that is at most 50 years ahead.
int full_year(int two_digits, Time now) {
    const int latest = static_cast<int>(chrono::year_month_day(chrono::floor<chrono::days>(now)).year()) + 50;
    return latest - (latest - two_digits) % 100;
}

std::optional<Parts> read_parts(std::string_view text, Time now) {
    const auto day =
        std::ranges::find_if(day_names, [text](auto name) { return istarts_with(text, name.substr(0, 3)); });
    if (day == day_names.end()) return std::nullopt;
    if (!istarts_with(text, *day)) {
        text.remove_prefix(3);
        return read_layout(text, text.starts_with(',') ? preferred_layout : asctime_layout);
    }
    auto parts = read_layout(text.substr(day->size()), rfc850_layout);
    if (parts) parts->year = full_year(parts->year, now);
    return parts;
}

}  // namespace

std::optional<Time> parse_date(std::string_view text, Time now) {
    const auto parts = read_parts(text, now);
    if (!parts) return std::nullopt;
    const chrono::year_month_day date = chrono::year(parts->year) / parts->month / parts->day;
    if (!date.ok() || parts->hour > 23 || parts->minute > 59 || parts->second > 60) return std::nullopt;
    return chrono::sys_days(date) + chrono::hours(parts->hour) + chrono::minutes(parts->minute) +
           chrono::seconds(parts->second);
}

void append_date(std::string& out, Time time) {
    const auto day = chrono::floor<chrono::days>(time);
    const chrono::year_month_day date(day);
    const chrono::hh_mm_ss clock(chrono::floor<chrono::seconds>(time - day));
    fmt::format_to(std::back_inserter(out), "{:.3}, {:02} {} {:04} {:02}:{:02}:{:02} GMT",
                   day_names[chrono::weekday(day).c_encoding()], static_cast<unsigned>(date.day()),
                   month_names[static_cast<unsigned>(date.month()) - 1], static_cast<int>(date.year()),
                   clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

}  // namespace levee::http
