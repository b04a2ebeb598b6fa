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
    return a.size() == b.size() &&
           std::equal(a.begin(), a.end(), b.begin(), [](char x, char y) { return lower(x) == lower(y); });
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
    return iequals(text.substr(0, prefix.size()), prefix);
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
