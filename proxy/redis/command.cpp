#include "redis/command.hpp"

namespace levee::redis {

// hiredis would print each length through sprintf, and copy every value twice.
void append_command(std::string& out, Command command) {
    http::append(out, "*", http::Decimal(command.size()), "\r\n");
    for (const Argument& argument : command) {
        const std::string_view text = argument.text();
        http::append(out, "$", http::Decimal(text.size()), "\r\n", text, "\r\n");
    }
}

}  // namespace levee::redis
