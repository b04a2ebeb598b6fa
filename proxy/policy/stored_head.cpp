#include "policy/stored_head.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "http/head_text.hpp"
#include "policy/response_fields.hpp"

namespace levee::policy {
namespace {

using http::Field;
using http::iequals;

std::string vary_with_coding(const http::Fields& fields) {
    std::string vary;
    fields.each_item("vary", [&](std::string_view name) { vary.append(name).append(", "); });
    return vary.append("Accept-Encoding");
}

/// Any Vary here tells the reader that the shown one is not the origin's. An empty one stands for none.
std::string hidden_lines(const http::Response& response, const Rules& rules, bool vary_changed) {
    std::string lines;
    for (const Field& field : response.fields) {
        if (iequals(field.name, "age")) continue;
        if (is_withheld(field.name, rules) || (vary_changed && iequals(field.name, "vary")))
            http::append_field(lines, field.name, field.value);
    }
    if (vary_changed && !response.fields.has("vary")) http::append_field(lines, "Vary", "");
    return lines;
}

/// A 304 leaves the bytes as they are, though some middleware labels even that as compressed.
bool describes_stored_bytes(const Field& field) {
    return http::is_one_of(field.name, "content-encoding", "content-range", "content-md5", "content-digest");
}

}  // namespace

StoredHead make_stored_head(const http::Response& response, const Rules& rules, bool compressible, Time now) {
    http::Fields fields = fields_for_clients(response, rules);
    fields.erase("age");

    std::string vary;
    if (compressible && !fields.lists("vary", "accept-encoding")) {
        vary = vary_with_coding(fields);
        fields.erase("vary");
        fields.add("Vary", vary);
    }

    StoredHead head{.hidden = hidden_lines(response, rules, !vary.empty())};
    write_head(head.shown, response, fields, rules, now);
    return head;
}

http::Response read_stored_head(std::string_view shown, std::string_view hidden, const Rules& rules) {
    http::Response response{.status = http::status_in(shown), .reason = http::reason_in(shown)};
    for (std::string_view lines = http::field_lines(shown); !lines.empty();) {
        const Field field = http::take_field(lines);
        if (!is_withheld(field.name, rules)) response.fields.add(field.name, field.value);
    }

    bool vary_restored = false;
    while (!hidden.empty()) {
        const Field field = http::take_field(hidden);
        const bool is_vary = iequals(field.name, "vary");
        if (is_vary && !std::exchange(vary_restored, true)) response.fields.erase("vary");
        if (!is_vary || !field.value.empty()) response.fields.add(field.name, field.value);
    }
    return response;
}

void apply_not_modified(http::Response& stored, const http::Response& not_modified) {
    http::Fields updates = not_modified.fields;
    updates.erase_if(describes_stored_bytes);

    // The old Date and Age would make it look as old as it was, so they go even if no new ones came.
    std::vector<std::string_view> replaced = {"date", "age"};
    for (const Field& field : updates) replaced.push_back(field.name);
    std::ranges::sort(replaced, http::iless);

    stored.fields.erase_if(
        [&](const Field& field) { return std::ranges::binary_search(replaced, field.name, http::iless); });
    for (const Field& field : updates) stored.fields.add(field.name, field.value);
}

}  // namespace levee::policy
