#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "http/text.hpp"

namespace levee::redis {

struct Script {
    std::string_view source;
    std::string_view sha;
};

/// One word of a command: a view of any bytes, or a number.
class Argument {
public:
    Argument(const std::convertible_to<std::string_view> auto& text) : text_(text) {}
    Argument(std::integral auto number) : number_(number) {}

    std::string_view text() const { return number_ ? *number_ : text_; }

private:
    std::string_view text_;
    std::optional<http::Decimal> number_;
};

using Command = std::span<const Argument>;

void append_command(std::string& out, Command command);

}  // namespace levee::redis
