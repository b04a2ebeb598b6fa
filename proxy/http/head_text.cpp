#include "http/head_text.hpp"

namespace levee::http {
namespace {

std::string_view take_line(std::string_view& lines) {
    std::string_view line = take_until(lines, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

std::string_view after(std::string_view text, std::string_view lead) {
    return text.substr(std::min(lead.size(), text.size()));
}

}  // namespace

int status_in(std::string_view head) {
    return static_cast<int>(parse_number(after(head, "HTTP/1.1 ").substr(0, 3)).value_or(0));
}

std::string_view reason_in(std::string_view head) {
    return after(take_line(head), "HTTP/1.1 200 ");
}

std::string_view field_lines(std::string_view head) {
    take_line(head);
    return head;
}

Field take_field(std::string_view& lines) {
    std::string_view line = take_line(lines);
    const std::string_view name = take_until(line, ':');
    return {name, after(line, " ")};
}

std::optional<std::string_view> find_field(std::string_view head, std::string_view name) {
    for (std::string_view lines = field_lines(head); !lines.empty();) {
        if (const Field field = take_field(lines); iequals(field.name, name)) return field.value;
    }
    return std::nullopt;
}

}  // namespace levee::http
