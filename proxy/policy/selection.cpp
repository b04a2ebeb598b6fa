#include "policy/selection.hpp"

#include "http/head_text.hpp"
#include "policy/range.hpp"
#include "policy/validators.hpp"

namespace levee::policy {
namespace {

using http::Coding;
using http::is_one_of;
using Kind = Selection::Kind;

/// RFC 9110, 15.4.5, and what else guides a cache further on.
bool belongs_in_not_modified(std::string_view name) {
    return is_one_of(name, "date", "etag", "vary", "cache-control", "expires", "content-location",
                     "last-modified", "cdn-cache-control");
}

bool describes_whole_body(std::string_view name) {
    return is_one_of(name, "content-md5", "content-digest", "content-range");
}

bool describes_identity_body(std::string_view name) {
    return describes_whole_body(name) || is_one_of(name, "digest", "repr-digest", "accept-ranges");
}

/// Copies the fields whose names are `wanted`, each run of them in one piece.
template <class Wanted>
void copy_fields(std::string& out, std::string_view shown, Coding coding, Wanted wanted) {
    std::string_view lines = http::field_lines(shown);
    std::string_view run = lines;
    while (!lines.empty()) {
        const std::size_t run_size = run.size() - lines.size();
        const http::Field field = http::take_field(lines);
        const bool weakens =
            coding != Coding::identity && http::iequals(field.name, "etag") && !is_weak(field.value);
        if (!weakens && wanted(field.name)) continue;
        out += run.substr(0, run_size);
        run = lines;
        if (weakens) out.append("ETag: W/").append(field.value).append("\r\n");
    }
    out += run;
}

void append_coding(std::string& out, Coding coding) {
    if (coding != Coding::identity) http::append_field(out, "Content-Encoding", name_of(coding));
}

int write_whole(std::string& out, std::string_view shown, Coding coding) {
    if (coding == Coding::identity) {
        out += shown;
    } else {
        out += shown.substr(0, shown.find('\n') + 1);
        copy_fields(out, shown, coding, [](std::string_view name) { return !describes_identity_body(name); });
        append_coding(out, coding);
    }
    return http::status_in(shown);
}

int write_not_modified(std::string& out, std::string_view shown, Coding coding) {
    out += "HTTP/1.1 304 Not Modified\r\n";
    copy_fields(out, shown, coding, belongs_in_not_modified);
    return 304;
}

int write_range(std::string& out, std::string_view shown, const Selection& selection, std::uint64_t size,
                Coding coding) {
    out += "HTTP/1.1 206 Partial Content\r\n";
    const auto no_longer_holds = coding == Coding::identity ? describes_whole_body : describes_identity_body;
    copy_fields(out, shown, coding, [&](std::string_view name) { return !no_longer_holds(name); });
    append_coding(out, coding);
    append_content_range(out, selection, size);
    return 206;
}

/// Without the stored lifetime, lest a cache further on keep the error.
int write_unsatisfiable(std::string& out, std::string_view shown, const Selection& selection,
                        std::uint64_t size) {
    out += "HTTP/1.1 416 Range Not Satisfiable\r\n";
    copy_fields(out, shown, Coding::identity,
                [](std::string_view name) { return http::iequals(name, "date"); });
    append_content_range(out, selection, size);
    return 416;
}

}  // namespace

Selection select(const Inquiry& inquiry, std::string_view shown, std::optional<std::uint64_t> size,
                 Time now) {
    const http::Fields& request = inquiry.request.fields;
    const int status = http::status_in(shown);
    if (inquiry.conditional && status / 100 == 2 && client_has(request, shown, now))
        return {Kind::not_modified};
    if (!inquiry.ranged || status != 200 || !size || !may_resume(request, shown, now)) return {};
    return select_range(request.find("range").value_or(""), *size);
}

int write_selected_head(std::string& out, std::string_view shown, const Selection& selection,
                        std::uint64_t size, Coding coding) {
    switch (selection.kind) {
        case Kind::whole: break;
        case Kind::not_modified: return write_not_modified(out, shown, coding);
        case Kind::range: return write_range(out, shown, selection, size, coding);
        case Kind::unsatisfiable: return write_unsatisfiable(out, shown, selection, size);
    }
    return write_whole(out, shown, coding);
}

}  // namespace levee::policy
