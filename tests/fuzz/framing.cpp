/// A connection's bytes hold the same messages however they are split, and again once they are passed on.

#include <string>
#include <vector>

#include "fuzz.hpp"
#include "http/body.hpp"
#include "http/parser.hpp"
#include "http/url.hpp"

namespace levee::fuzz {
namespace {

using namespace std::literals;
using http::Flaw;

struct Message {
    std::string head;  ///< As it would be passed on, without its framing.
    std::string body;
    bool operator==(const Message&) const = default;
};

/// Hands bytes over in reads of one size.
class Connection {
public:
    Connection(std::string_view bytes, std::size_t read_size) : unread_(bytes), read_size_(read_size) {}

    /// Empty if there is no whole one.
    std::string take_head() {
        for (std::size_t searched = 0;;) {
            if (const std::size_t size = http::head_size(buffer_, searched)) {
                std::string head = buffer_.substr(0, size);
                buffer_.erase(0, size);
                return head;
            }
            searched = buffer_.size();
            if (!read()) return {};
        }
    }

    bool take_body(http::Framing framing, std::string& body) {
        http::BodyDecoder decoder;
        decoder.reset(framing);
        while (!decoder.done()) {
            const auto step = decoder.decode(buffer_);
            if (step.failed) return false;
            body += step.data;
            buffer_.erase(0, step.used);
            if (!decoder.done() && !read()) break;
        }
        decoder.end_of_input();
        return decoder.done();
    }

private:
    bool read() {
        const std::string_view next = unread_.substr(0, read_size_);
        buffer_ += next;
        unread_.remove_prefix(next.size());
        return !next.empty();
    }

    std::string_view unread_;
    std::size_t read_size_;
    std::string buffer_;
};

void append_fields(std::string& head, const http::Fields& fields) {
    for (const auto& [name, value] : fields) {
        HOLDS(http::is_token(name));
        HOLDS(value.find_first_of("\r\n\0"sv) == std::string_view::npos);
        HOLDS(!http::is_one_of(name, "content-length", "transfer-encoding", "connection", "upgrade"));
        http::append_field(head, name, http::trim(value));
    }
}

bool read_request(std::string& head, std::string& passed_on, http::Framing& framing) {
    http::Request request;
    if (http::parse_request(head, request) != Flaw::none) return false;
    HOLDS(http::is_token(request.method));
    HOLDS(request.target.starts_with('/') || request.target == "*");
    HOLDS(request.target.find_first_of(" \t\r\n#\0"sv) == std::string_view::npos);
    HOLDS(request.host.empty() ? request.http10 : http::is_host(request.host));
    HOLDS(!request.fields.has("host"));
    HOLDS(request.framing.kind != http::Framing::Kind::until_close);
    passed_on.append(request.method).append(" ").append(request.target).append(" HTTP/1.1\r\n");
    http::append_field(passed_on, "Host", request.host.empty() ? "origin" : request.host);
    append_fields(passed_on, request.fields);
    framing = request.framing;
    return true;
}

bool read_response(std::string& head, std::string& passed_on, http::Framing& framing) {
    http::Response response;
    if (http::parse_response(head, false, response) != Flaw::none) return false;
    HOLDS(response.status >= 100 && response.status <= 999);
    HOLDS(response.reason.find_first_of("\r\n\0"sv) == std::string_view::npos);
    http::append_status_line(passed_on, response.status, response.reason);
    append_fields(passed_on, response.fields);
    framing = response.framing;
    return true;
}

/// Those that are accepted whole, up to the first that is not.
std::vector<Message> messages_in(Connection connection, auto read_head) {
    std::vector<Message> messages;
    for (std::string head; !(head = connection.take_head()).empty();) {
        Message message;
        http::Framing framing;
        if (!read_head(head, message.head, framing) || !connection.take_body(framing, message.body)) break;
        messages.push_back(message);
    }
    return messages;
}

std::string in_chunks(const std::vector<Message>& messages) {
    std::string bytes;
    for (const auto& [head, body] : messages) {
        bytes += head;
        if (body.empty()) {
            bytes += "Content-Length: 0\r\n\r\n";
        } else {
            bytes += "Transfer-Encoding: chunked\r\n\r\n";
            http::append_chunk_line(bytes, body.size());
            bytes += body + "\r\n0\r\n\r\n";
        }
    }
    return bytes;
}

void check(std::string_view input) {
    constexpr std::size_t all = std::string_view::npos;
    for (const auto read_head : {read_request, read_response}) {
        const std::vector<Message> messages = messages_in({input, all}, read_head);
        HOLDS(messages_in({input, 1}, read_head) == messages);
        HOLDS(messages_in({input, 2 + input.size() % 61}, read_head) == messages);
        // The framing that is added may be one field too many.
        if (static_cast<std::size_t>(std::ranges::count(input, '\n')) < http::max_request_fields)
            HOLDS(messages_in({in_chunks(messages), all}, read_head) == messages);
    }
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
