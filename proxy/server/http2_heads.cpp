#include "server/http2_heads.hpp"

#include "http/head_text.hpp"
#include "server/session.hpp"

namespace levee::server {
namespace {

using namespace std::string_view_literals;
using http::Flaw;

/// An origin's are gone by now, but a route can set any field.
bool is_about_connection(std::string_view name) {
    return http::is_one_of(name, "connection", "keep-alive", "proxy-connection", "transfer-encoding",
                           "upgrade", "te");
}

/// nghttp2 copies both, and puts its copy of the name in lower case.
nghttp2_nv pair_of(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
        return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    // It differs every time, and would push the fields that do repeat out of the connection's table.
    const std::uint8_t flags = name == "Cache-Status"sv ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE;
    return {bytes(name), bytes(value), name.size(), value.size(), flags};
}

}  // namespace

void Http2RequestHead::clear() {
    for (std::string* part : {&method_, &path_, &authority_, &cookies_, &length_, &text_}) part->clear();
    kept_.consume(kept_.size());
    kept_sizes_.clear();
    size_ = 0;
}

void Http2RequestHead::add(std::string_view name, std::string_view value) {
    size_ += name.size() + value.size() + ": \r\n"sv.size();
    if (name == ":method"sv) {
        method_ += value;
    } else if (name == ":path"sv) {
        path_ += value;
    } else if (name == ":authority"sv) {
        authority_ += value;
    } else if (name == ":scheme"sv || size_ > limits_.max_head_size) {
        // The scheme is the connection's, whatever the client says.
    } else if (name == "cookie"sv) {
        cookies_.append(cookies_.empty() ? "" : "; ").append(value);
    } else if (name == "content-length"sv) {
        http::append_field(length_, name, value);
    } else if (name != "host"sv || !http::iequals(value, authority_)) {
        // A Host that contradicts the authority stays, to be refused as a second one.
        keep(name, value);
    }
}

/// One more than the parser allows is enough to have the request refused.
void Http2RequestHead::keep(std::string_view name, std::string_view value) {
    if (kept_sizes_.size() > http::max_request_fields) return;
    kept_.append(name);
    kept_.append(value);
    kept_sizes_.emplace_back(name.size(), value.size());
}

/// The list lasts until the next call.
std::span<const http::Field> Http2RequestHead::kept_fields() const {
    thread_local std::vector<http::Field> fields;
    fields.clear();
    if (!authority_.empty()) fields.emplace_back("host", authority_);
    const char* next = kept_.text().data();
    for (const auto& [name, value] : kept_sizes_) {
        fields.emplace_back(std::string_view(next, name), std::string_view(next + name, value));
        next += name + value;
    }
    if (!cookies_.empty()) fields.emplace_back("cookie", cookies_);
    return fields;
}

Flaw Http2RequestHead::parse(bool body_follows, http::Request& request) {
    const Flaw flaw = finish(body_follows, request);
    if (flaw != Flaw::none) request = {.method = method_};
    return flaw;
}

Flaw Http2RequestHead::finish(bool body_follows, http::Request& request) {
    if (path_.size() > limits_.max_target_size) return Flaw::target_too_long;
    if (size_ > limits_.max_head_size) return Flaw::head_too_large;
    // Only CONNECT has no path.
    http::append(text_, method_, " ", path_.empty() ? authority_ : path_, " HTTP/1.1\r\n",
                 body_follows && length_.empty() ? "transfer-encoding: chunked\r\n"sv : length_, "\r\n");
    return read_request(text_, limits_, request, kept_fields());
}

std::span<const nghttp2_nv> http2_fields(std::string_view head) {
    thread_local std::vector<nghttp2_nv> fields;
    fields.assign(1, pair_of(":status", head.substr(std::string_view("HTTP/1.1 ").size(), 3)));
    for (std::string_view lines = http::field_lines(head); !lines.empty();) {
        const http::Field field = http::take_field(lines);
        if (!is_about_connection(field.name)) fields.push_back(pair_of(field.name, http::trim(field.value)));
    }
    return fields;
}

}  // namespace levee::server
