#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// ASCII text as HTTP uses it. Nothing here allocates, except to grow a string that it is given.
namespace levee::http {

constexpr char lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

constexpr bool iequals(std::string_view a, std::string_view b) {
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (a[i] != b[i] && lower(a[i]) != lower(b[i])) return false;
    }
    return true;
}

constexpr bool iless(std::string_view a, std::string_view b) {
    return std::ranges::lexicographical_compare(a, b, {}, lower, lower);
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
    return iequals(text.substr(0, prefix.size()), prefix);
}

/// Whether the text is one of `choices`, in any case.
template <class... Choices>
constexpr bool is_one_of(std::string_view text, const Choices&... choices) {
    return (iequals(text, choices) || ...);
}

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr bool is_alnum(char c) {
    return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}

constexpr bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/// Cuts the text up to the next separator off `rest`, with that separator, and returns it. Quotes mean
/// nothing.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
    const std::string_view piece = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
    return piece;
}

constexpr std::string_view before(std::string_view text, char separator) {
    return take_until(text, separator);
}

/// Without the spaces and tabs at either end.
std::string_view trim(std::string_view text);

/// Whether the text is a token (RFC 9110, 5.6.2), as field names and methods are.
bool is_token(std::string_view text);

/// Digits only; a number too large for the type is its maximum.
std::optional<std::uint64_t> parse_number(std::string_view digits);

void append_number(std::string& out, std::int64_t number);
void append_lower(std::string& out, std::string_view text);

/// Appends `name: value` and a line end.
void append_field(std::string& out, std::string_view name, std::string_view value);

/// Cuts the next member off a list and returns it trimmed. Separators in quoted strings do not count.
std::string_view take_item(std::string_view& list, char separator = ',');

}  // namespace levee::http
