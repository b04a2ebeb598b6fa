#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "http/text.hpp"

namespace levee::config {

constexpr bool is_control(char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}

/// Whether the text is not empty, and has only ASCII letters, digits and these marks.
constexpr bool is_word(std::string_view text, std::string_view marks) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
        const char letter = http::lower(c);
        return (letter >= 'a' && letter <= 'z') || (c >= '0' && c <= '9') || marks.contains(c);
    });
}

/// Whether the text is not empty, and has only visible ASCII characters other than these.
constexpr bool is_visible(std::string_view text, std::string_view except = {}) {
    return !text.empty() && text.find_first_of(except) == std::string_view::npos &&
           std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; });
}

inline std::string lower_case(std::string_view text) {
    std::string lower;
    http::append_lower(lower, text);
    return lower;
}

}  // namespace levee::config
