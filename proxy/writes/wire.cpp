#include "writes/wire.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/locale/utf.hpp>
#include <fmt/core.h>

#include "http/head_text.hpp"
#include "net/base64.hpp"
#include "policy/path.hpp"

namespace levee::writes {
namespace {

namespace json = boost::json;
namespace utf = boost::locale::utf;

bool is_utf8(std::string_view text) {
    for (const char* next = text.begin(); next != text.end();) {
        if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) return false;
    }
    return true;
}

/// HTTP's own rule for a header that is not UTF-8 is Latin-1.
std::string as_utf8(std::string_view text) {
    if (is_utf8(text)) return std::string(text);
    std::string converted;
    for (const char byte : text)
        utf::utf_traits<char>::encode(static_cast<unsigned char>(byte), std::back_inserter(converted));
    return converted;
}

json::value parse_or_null(std::string_view text) {
    boost::system::error_code ignored;
    return json::parse(text, ignored);
}

}  // namespace

std::string destination_of(std::string_view host, std::string_view path) {
    return fmt::format("{} {}", host, path);
}

std::optional<std::string> counter_key(const policy::Route& route, std::string_view path) {
    std::string key;
    policy::read_strictly(key, path);
    if (!is_utf8(key)) return std::nullopt;
    json::object parameters;
    for (const auto& [name, value] : parameters_of(route, path)) parameters[name] = value;
    return fmt::format(R"("key":{},"params":{})", json::serialize(json::string_view(key)),
                       json::serialize(parameters));
}

std::string path_in(std::string_view counter_key) {
    boost::system::error_code error;
    const json::value members = parse_or_null(fmt::format("{{{}}}", counter_key));
    const json::value* key = members.find_pointer("/key", error);
    return key != nullptr && key->is_string() ? std::string(key->get_string()) : std::string();
}

std::string flush_body(const std::vector<Count>& counts) {
    std::string body = R"({"counts":[)";
    for (const Count& count : counts)
        body +=
            fmt::format(R"({}{{{},"delta":{}}})", &count == counts.data() ? "" : ",", count.key, count.delta);
    return body + "]}";
}

std::optional<std::map<std::string, std::int64_t>> read_totals(std::string_view body) try {
    const json::value answer = parse_or_null(body);
    std::map<std::string, std::int64_t> totals;
    for (const json::value& count : answer.at("counts").as_array()) {
        // Some database drivers write 64-bit integers as strings.
        const json::value& total = count.at("total");
        totals[std::string(count.at("key").as_string())] =
            (total.is_string() ? parse_or_null(total.get_string()) : total).to_number<std::int64_t>();
    }
    return totals;
} catch (const std::exception&) {
    return std::nullopt;
}

std::string replay_of(const Event& event) {
    return fmt::format("{}Content-Length: {}\r\n\r\n{}", event.head, event.body.size(), event.body);
}

std::string json_line_of(const Event& event) {
    std::string_view start = event.head;
    json::object line{{"id", as_utf8(event.id)}};
    line["method"] = http::take_until(start, ' ');
    line["target"] = as_utf8(http::take_until(start, ' '));
    json::object& headers = line["headers"].emplace_object();
    for (std::string_view lines = http::field_lines(event.head); !lines.empty();) {
        const http::Field field = http::take_field(lines);
        std::string name;
        http::append_lower(name, field.name);
        json::value& values = headers[name];
        values = values.is_null() ? as_utf8(field.value)
                                  : fmt::format("{}{} {}", std::string_view(values.get_string()),
                                                name == "cookie" ? ';' : ',', as_utf8(field.value));
    }
    if (is_utf8(event.body)) {
        line["body"] = event.body;
    } else {
        line["body_base64"] = net::to_base64(event.body);
    }
    return json::serialize(line) + '\n';
}

std::string post_to(std::string_view destination, std::string_view default_host,
                    std::string_view idempotency_key, std::string_view content_type, std::string_view body) {
    const std::string_view host = http::take_until(destination, ' ');
    return fmt::format(
        "POST {} HTTP/1.1\r\nHost: {}\r\nVia: 1.1 levee\r\nIdempotency-Key: {}\r\nContent-Type: "
        "{}\r\nContent-Length: {}\r\n\r\n{}",
        destination, host.empty() ? default_host : host, idempotency_key, content_type, body.size(), body);
}

}  // namespace levee::writes
