#include "http/message.hpp"

#include <utility>

#include "http/status.hpp"

namespace levee::http {
namespace {

template <class Visit>
void each_view(Request& request, Visit visit) {
    for (std::string_view* view : {&request.method, &request.target, &request.host, &request.upgrade})
        visit(*view);
    for (Field& field : request.fields) {
        visit(field.name);
        visit(field.value);
    }
}

}  // namespace

void Fields::erase(std::string_view name) {
    erase_if([name](const Field& field) { return iequals(field.name, name); });
}

std::optional<std::string_view> Fields::find(std::string_view name) const {
    for (const Field& field : fields_) {
        if (iequals(field.name, name)) return field.value;
    }
    return std::nullopt;
}

bool Fields::lists(std::string_view name, std::string_view member) const {
    bool found = false;
    each_item(name, [&](std::string_view item) { found = found || iequals(item, member); });
    return found;
}

void Request::own() {
    std::size_t size = 0;
    each_view(*this, [&](std::string_view view) { size += view.size(); });

    auto bytes = std::make_shared<std::string>(size, '\0');
    char* next = bytes->data();
    each_view(*this, [&](std::string_view& view) {
        view = {next, view.copy(next, view.size())};
        next += view.size();
    });
    storage = std::move(bytes);
}

bool is_safe(std::string_view method) {
    return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE" ||
           method == "QUERY";
}

bool is_idempotent(std::string_view method) {
    return is_safe(method) || method == "PUT" || method == "DELETE";
}

void append_status_line(std::string& out, int status, std::string_view reason) {
    append(out, "HTTP/1.1 ", Decimal(status), " ", reason.empty() ? usual_reason(status) : reason, "\r\n");
}

void append_content_length(std::string& out, std::uint64_t length) {
    append(out, "Content-Length: ", Decimal(length), "\r\n");
}

}  // namespace levee::http
