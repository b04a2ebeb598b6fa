#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace levee::redis {

struct Script {
    std::string_view source;
    std::string_view sha;
};

/// One word of a command: a view of any bytes, or a number.
class Argument {
public:
    Argument(const std::convertible_to<std::string_view> auto& text) : text_(text) {}
    Argument(std::integral auto number)
        : digit_count_(static_cast<std::size_t>(std::to_chars(digits_.begin(), digits_.end(), number).ptr -
                                                digits_.begin())) {}

    std::string_view text() const {
        return digit_count_ > 0 ? std::string_view(digits_.data(), digit_count_) : text_;
    }

private:
    std::string_view text_;
    std::array<char, 20> digits_{};
    std::size_t digit_count_ = 0;
};

using Command = std::span<const Argument>;

void append_command(std::string& out, Command command);

}  // namespace levee::redis
