#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// ASCII text as HTTP uses it. Nothing here allocates, except to grow a string that it is given.
namespace levee::http {

constexpr char lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
}

/// Inlined, since the sizes mostly settle it.
[[gnu::always_inline]] constexpr bool iequals(std::string_view a, std::string_view b) {
    const auto same_letter = [](char x, char y) { return x == y || lower(x) == lower(y); };
    return a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin(), same_letter);
}

constexpr bool iless(std::string_view a, std::string_view b) {
    return std::ranges::lexicographical_compare(a, b, {}, lower, lower);
}

constexpr bool istarts_with(std::string_view text, std::string_view prefix) {
    return iequals(text.substr(0, prefix.size()), prefix);
}

/// Whether the text is one of `choices`, in any case.
template <std::size_t... sizes>
constexpr bool is_one_of(std::string_view text, const char (&... choices)[sizes]) {
    return (iequals(text, {choices, sizes - 1}) || ...);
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
constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

/// Whether the text is a token (RFC 9110, 5.6.2), as field names and methods are.
bool is_token(std::string_view text);

/// Digits only; a number too large for the type is its maximum.
std::optional<std::uint64_t> parse_number(std::string_view digits);

/// A number's digits.
class Decimal {
public:
    explicit Decimal(std::integral auto number)
        : size_(static_cast<std::size_t>(std::to_chars(digits_.begin(), digits_.end(), number).ptr -
                                         digits_.begin())) {}

    operator std::string_view() const { return {digits_.data(), size_}; }

private:
    std::array<char, 20> digits_{};
    std::size_t size_;
};

/// Appends all the parts at the cost of one. None may lie in `out`. It is inlined so that the compiler knows
/// the literals.
template <class... Parts>
[[gnu::always_inline]] inline void append(std::string& out, const Parts&... parts) {
    const std::size_t start = out.size();
    out.resize_and_overwrite(start + (std::string_view(parts).size() + ...),
                             [&](char* text, std::size_t size) {
                                 char* next = text + start;
                                 ((next = std::ranges::copy(std::string_view(parts), next).out), ...);
                                 return size;
                             });
}

void append_lower(std::string& out, std::string_view text);

/// Appends `name: value` and a line end.
void append_field(std::string& out, std::string_view name, std::string_view value);

/// Cuts the next member off a list and returns it trimmed. Separators in quoted strings do not count.
std::string_view take_item(std::string_view& list, char separator = ',');

}  // namespace levee::http
