#include "kit/wire.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>

namespace kit {
namespace {

std::size_t parse_size(const std::string& text, int base) {
    std::size_t size = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, size, base);
    if (error != std::errc() || stop != end) throw std::runtime_error("not a size: '" + text + "'");
    return size;
}

Field parse_field(const std::string& line) {
    const std::size_t colon = line.find_first_of(": \t");
    if (colon == 0 || colon == std::string::npos || line[colon] != ':') {
        throw std::runtime_error("not a field: '" + line + "'");
    }
    const std::size_t value = std::min(line.find_first_not_of(" \t", colon + 1), line.size());
    return {line.substr(0, colon), line.substr(value)};
}

}  // namespace

std::optional<Head> read_head(Socket& socket) {
    const auto start_line = socket.read_line();
    if (!start_line) return std::nullopt;
    Head head{*start_line};
    while (const auto line = socket.read_line()) {
        if (line->empty()) return head;
        head.fields.push_back(parse_field(*line));
    }
    return std::nullopt;
}

std::string serialize(const Head& head) {
    std::string bytes = head.start_line + "\r\n";
    for (const Field& field : head.fields) bytes += field.name + ": " + field.value + "\r\n";
    return bytes + "\r\n";
}

bool is_framed(const Fields& fields) {
    return has_field(fields, "Content-Length") || has_field(fields, "Transfer-Encoding");
}

bool is_chunked(const Fields& fields) {
    return field_value(fields, "Transfer-Encoding") == "chunked";
}

bool allows_body(int status) {
    return status >= 200 && status != 204 && status != 304;
}

std::string chunk(std::string_view data) {
    std::ostringstream bytes;
    bytes << std::hex << data.size() << "\r\n" << data << "\r\n";
    return bytes.str();
}

BodyReader::BodyReader(const Fields& fields, Unframed unframed) {
    if (has_field(fields, "Transfer-Encoding")) {
        if (!is_chunked(fields) || has_field(fields, "Content-Length")) {
            throw std::runtime_error("ambiguous framing in\n" + serialize({"", fields}));
        }
        state_ = State::chunk_size;
    } else if (has_field(fields, "Content-Length")) {
        remaining_ = parse_size(field_value(fields, "Content-Length"), 10);
        if (remaining_ > 0) state_ = State::sized;
    } else if (unframed == Unframed::until_close) {
        state_ = State::until_close;
    }
}

std::string BodyReader::read(Socket& socket, std::size_t size) {
    std::string bytes;
    while (bytes.size() < size) {
        switch (state_) {
            case State::sized:
            case State::until_close:
            case State::chunk_data: bytes += read_data(socket, size - bytes.size()); break;
            case State::chunk_size:
            case State::chunk_end:
            case State::trailer: read_chunk_framing(socket); break;
            case State::complete:
            case State::broken: return bytes;
        }
    }
    return bytes;
}

std::string BodyReader::read_data(Socket& socket, std::size_t limit) {
    std::string data = socket.read_some(std::min(limit, remaining_));
    remaining_ -= data.size();
    if (data.empty()) {
        state_ = state_ == State::until_close && !socket.was_reset() ? State::complete : State::broken;
    } else if (remaining_ == 0) {
        state_ = state_ == State::sized ? State::complete : State::chunk_end;
    }
    return data;
}

void BodyReader::read_chunk_framing(Socket& socket) {
    const auto line = socket.read_line();
    if (!line) {
        state_ = State::broken;
    } else if (state_ == State::chunk_size) {
        remaining_ = parse_size(*line, 16);
        state_ = remaining_ == 0 ? State::trailer : State::chunk_data;
    } else if (line->empty()) {
        state_ = state_ == State::trailer ? State::complete : State::chunk_size;
    } else if (state_ == State::chunk_end) {
        throw std::runtime_error("a chunk is longer than its size");
    }
}

}  // namespace kit
