#include "server/session.hpp"

namespace levee::server {

using http::Flaw;

Flaw read_request(std::string_view head, const config::Clients& limits, http::Request& request) {
    if (const Flaw flaw = http::parse_request(head, request); flaw != Flaw::none) return flaw;
    if (request.target.size() > limits.max_target_size) return Flaw::target_too_long;
    return is_too_large(request.framing.length, limits) ? Flaw::body_too_large : Flaw::none;
}

bool is_too_large(std::uint64_t body_size, const config::Clients& limits) {
    return limits.max_body_size && body_size > *limits.max_body_size;
}

void append_content_length(std::string& head, std::uint64_t length) {
    head += "Content-Length: ";
    http::append_number(head, static_cast<std::int64_t>(length));
    head += "\r\n";
}

}  // namespace levee::server
