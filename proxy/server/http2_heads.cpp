#include "server/http2_heads.hpp"

#include <vector>

#include "http/head_text.hpp"
#include "server/session.hpp"

namespace levee::server {
namespace {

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
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

}  // namespace

void Http2RequestHead::clear() {
    for (std::string* part : {&method_, &path_, &authority_, &cookies_, &text_}) part->clear();
    size_ = 0;
    has_length_ = false;
}

void Http2RequestHead::add(std::string_view name, std::string_view value) {
    size_ += name.size() + value.size() + std::string_view(": \r\n").size();
    if (name == ":method") {
        method_ = value;
    } else if (name == ":path") {
        path_ = value;
    } else if (name == ":authority") {
        authority_ = value;
    } else if (name == ":scheme" || size_ > limits_.max_head_size) {
        // The scheme is the connection's, whatever the client says.
    } else if (name == "cookie") {
        cookies_.append(cookies_.empty() ? "" : "; ").append(value);
    } else if (name != "host" || !http::iequals(value, authority_)) {
        // A Host that contradicts the authority stays, to be refused as a second one.
        has_length_ = has_length_ || name == "content-length";
        start_text();
        http::append_field(text_, name, value);
    }
}

void Http2RequestHead::start_text() {
    if (!text_.empty()) return;
    // Only CONNECT has no path.
    text_.append(method_).append(" ").append(path_.empty() ? authority_ : path_).append(" HTTP/1.1\r\n");
    if (!authority_.empty()) http::append_field(text_, "host", authority_);
}

Flaw Http2RequestHead::parse(bool body_follows, http::Request& request) {
    const Flaw flaw = finish(body_follows, request);
    if (flaw != Flaw::none) request = {.method = method_};
    return flaw;
}

Flaw Http2RequestHead::finish(bool body_follows, http::Request& request) {
    if (path_.size() > limits_.max_target_size) return Flaw::target_too_long;
    if (size_ > limits_.max_head_size) return Flaw::head_too_large;
    start_text();
    if (!cookies_.empty()) http::append_field(text_, "cookie", cookies_);
    if (body_follows && !has_length_) text_ += "transfer-encoding: chunked\r\n";
    text_ += "\r\n";
    return read_request(text_, limits_, request);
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
