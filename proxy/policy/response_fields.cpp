#include "policy/response_fields.hpp"

#include <algorithm>

#include "policy/tags.hpp"

namespace levee::policy {
namespace {

constexpr std::size_t usual_head_size = 1000;

bool is_for_the_proxy(std::string_view name) {
    return http::iequals(name, "surrogate-control") || is_tag_field(name);
}

}  // namespace

bool is_withheld(std::string_view name, const Rules& rules) {
    const auto is_it = [name](std::string_view other) { return http::iequals(name, other); };
    return is_for_the_proxy(name) || std::ranges::any_of(rules.response_headers.remove, is_it) ||
           std::ranges::any_of(rules.response_headers.set,
                               [&](const auto& field) { return is_it(field.first); });
}

http::Fields fields_for_clients(const http::Response& response, const Rules& rules) {
    http::Fields fields = response.fields;
    fields.erase_if([&](const http::Field& field) { return is_withheld(field.name, rules); });
    if (response.status < 200) return fields;
    for (const auto& [name, value] : rules.response_headers.set) fields.add(name, value);
    return fields;
}

void write_head(std::string& out, const http::Response& response, const http::Fields& fields,
                const Rules& rules, Time now) {
    out.reserve(usual_head_size);
    http::append_status_line(out, response.status, response.reason);
    for (const http::Field& field : fields) http::append_field(out, field.name, field.value);
    if (response.status < 200 || fields.has("date") || is_withheld("date", rules)) return;
    out += "Date: ";
    http::append_date(out, now);
    out += "\r\n";
}

}  // namespace levee::policy
