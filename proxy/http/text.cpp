#include "http/text.hpp"

#include <limits>

namespace levee::http {

bool is_token(std::string_view text) {
    constexpr std::string_view marks = "-!#$%&'*+.^_`|~";
    return !text.empty() &&
           std::ranges::all_of(text, [&](char c) { return is_alnum(c) || marks.contains(c); });
}

std::optional<std::uint64_t> parse_number(std::string_view digits) {
    std::uint64_t number = 0;
    const char* const end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, number);
    if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
    return error == std::errc::result_out_of_range ? std::numeric_limits<std::uint64_t>::max() : number;
}

void append_lower(std::string& out, std::string_view text) {
    out += text;
    const auto appended = out.end() - std::ssize(text);
    std::transform(appended, out.end(), appended, lower);
}

void append_field(std::string& out, std::string_view name, std::string_view value) {
    append(out, name, ": ", value, "\r\n");
}

std::string_view take_item(std::string_view& list, char separator) {
    std::size_t end = 0;
    for (bool quoted = false; end < list.size() && (quoted || list[end] != separator); ++end) {
        if (list[end] == '"') quoted = !quoted;
        if (list[end] == '\\' && quoted) ++end;
    }
    const std::string_view item = list.substr(0, end);
    list.remove_prefix(std::min(end + 1, list.size()));
    return trim(item);
}

}  // namespace levee::http
