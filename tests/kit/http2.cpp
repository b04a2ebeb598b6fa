#include "kit/http2.hpp"

#include <stdexcept>

#include <nghttp2/nghttp2.h>

namespace kit::http2 {
namespace {

constexpr std::size_t max_payload = 16384;
constexpr std::size_t ample_window = std::size_t{1} << 30U;

std::uint32_t number_in(std::string_view bytes) {
    std::uint32_t number = 0;
    for (const char byte : bytes) number = number << 8U | static_cast<std::uint8_t>(byte);
    return number;
}

/// A string as HPACK writes it without compression (RFC 7541, 5.2).
std::string literal(const std::string& text) {
    constexpr std::size_t prefix = 127;
    if (text.size() < prefix) return static_cast<char>(text.size()) + text;
    std::string length(1, prefix);
    std::size_t rest = text.size() - prefix;
    for (; rest >= 128; rest /= 128) length += static_cast<char>(rest % 128 + 128);
    return length + static_cast<char>(rest) + text;
}

}  // namespace

std::string big_endian(std::uint32_t number) {
    std::string bytes;
    for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(number >> shift);
    return bytes;
}

std::string frame(Type type, std::uint8_t flags, Id id, std::string_view payload) {
    return big_endian(static_cast<std::uint32_t>(payload.size())).substr(1) + static_cast<char>(type) +
           static_cast<char>(flags) + big_endian(id) + std::string(payload);
}

Client::Client(const SecureProxy& proxy, bool roomy)
    : bridge_(Bridge::into(proxy, "h2")), socket_(Socket::connect(bridge_.port())) {
    nghttp2_hd_inflater* inflater = nullptr;
    nghttp2_hd_inflate_new(&inflater);
    inflater_.reset(inflater, nghttp2_hd_inflate_del);
    socket_.set_deadlines();
    send_raw(NGHTTP2_CLIENT_MAGIC + frame(Type::settings, 0, 0));
    if (roomy) widen(0, ample_window);
}

Id Client::open(const Request& request, Body body) {
    Fields fields{
        {":method", request.method}, {":scheme", "https"}, {":authority", site}, {":path", request.target}};
    fields.insert(fields.end(), request.fields.begin(), request.fields.end());
    std::string block;
    for (const auto& [name, value] : fields) block += '\0' + literal(name) + literal(value);

    const Id id = std::exchange(next_id_, next_id_ + 2);
    streams_[id] = {};
    for (std::size_t sent = 0; sent < block.size(); sent += max_payload) {
        std::uint8_t flags = sent == 0 && body == Body::none ? end_stream : 0;
        if (block.size() - sent <= max_payload) flags |= end_headers;
        send_raw(frame(sent == 0 ? Type::headers : Type::continuation, flags, id,
                       block.substr(sent, max_payload)));
    }
    return id;
}

void Client::upload(Id id, std::string_view bytes, std::uint8_t last_flags) {
    Stream& stream = streams_.at(id);
    while (!bytes.empty()) {
        read_until([&] { return stream.window > 0 || stream.reset; });
        if (stream.reset) return;
        const std::string_view piece = bytes.substr(0, std::min(stream.window, max_payload));
        bytes.remove_prefix(piece.size());
        stream.window -= piece.size();
        send_raw(frame(Type::data, bytes.empty() ? last_flags : 0, id, piece));
    }
}

void Client::widen(Id id, std::size_t bytes) {
    send_raw(frame(Type::window, 0, id, big_endian(static_cast<std::uint32_t>(bytes))));
}

void Client::cancel(Id id) {
    send_raw(frame(Type::reset, 0, id, big_endian(static_cast<std::uint32_t>(Error::cancel))));
}

Response Client::ask(const Request& request) {
    const Id id = open(request, request.body.empty() ? Body::none : Body::follows);
    widen(id, ample_window);
    upload(id, request.body);
    return finish(id).response;
}

Response Client::get(const std::string& target, const Fields& fields) {
    return ask({.target = target, .fields = fields});
}

const Stream& Client::finish(Id id) {
    const Stream& stream = streams_.at(id);
    read_until([&] { return stream.response.complete || stream.reset; });
    return stream;
}

void Client::read_until(const std::function<bool()>& condition) {
    while (!condition()) {
        if (!read_frame()) throw std::runtime_error("the HTTP/2 connection ended");
    }
}

Goaway Client::read_to_end() {
    while (read_frame()) continue;
    if (!goaway_) throw std::runtime_error("the HTTP/2 connection ended without a GOAWAY");
    return *goaway_;
}

std::string Client::await_ping() {
    read_until([&] { return ping_.has_value(); });
    return frame(Type::ping, ack, 0, std::exchange(ping_, std::nullopt).value());
}

bool Client::read_frame() {
    const std::string header = socket_.read(9);
    if (header.size() < 9) return false;
    const std::string payload = socket_.read(number_in(header.substr(0, 3)));
    const auto type = static_cast<Type>(header[3]);
    const auto flags = static_cast<std::uint8_t>(header[4]);
    Stream& stream = streams_[number_in(header.substr(5))];
    switch (type) {
        case Type::headers: take_head(stream, payload); break;
        case Type::data: stream.response.body += payload; break;
        case Type::reset: stream.reset = stream.reset.value_or(Error{number_in(payload)}); break;
        case Type::window: stream.window += number_in(payload); break;
        case Type::goaway:
            goaway_ = {number_in(payload.substr(0, 4)), Error{number_in(payload.substr(4, 4))}};
            break;
        case Type::ping:
            if ((flags & ack) == 0) ping_ = payload;
            break;
        default: break;
    }
    if ((type == Type::headers || type == Type::data) && (flags & end_stream) != 0)
        stream.response.complete = true;
    return true;
}

void Client::take_head(Stream& stream, std::string_view block) {
    Response head;
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
        nghttp2_nv field{};
        const auto used =
            nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags,
                                   reinterpret_cast<const std::uint8_t*>(block.data()), block.size(), 1);
        if (used < 0) throw std::runtime_error("a head that HPACK cannot read");
        block.remove_prefix(static_cast<std::size_t>(used));
        if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
        head.fields.push_back(
            {{field.name, field.name + field.namelen}, {field.value, field.value + field.valuelen}});
    }
    nghttp2_hd_inflate_end_headers(inflater_.get());
    head.status = std::stoi(head.header(":status"));
    if (head.status < 200) return stream.response.interim.push_back(head);
    stream.response.status = head.status;
    stream.response.fields = head.fields;
}

}  // namespace kit::http2
