#include "redis/command.hpp"

#include "http/text.hpp"

namespace levee::redis {
namespace {

void append_count(std::string& out, char kind, std::size_t count) {
    out += kind;
    http::append_number(out, static_cast<std::int64_t>(count));
    out += "\r\n";
}

}  // namespace

// hiredis would print each length through sprintf, and copy every value twice.
void append_command(std::string& out, Command command) {
    append_count(out, '*', command.size());
    for (const Argument& argument : command) {
        append_count(out, '$', argument.text().size());
        out.append(argument.text()).append("\r\n");
    }
}

}  // namespace levee::redis
