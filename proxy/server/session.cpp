#include "server/session.hpp"

namespace levee::server {

using http::Flaw;

Flaw read_request(std::string_view head, const config::Clients& limits, http::Request& request,
                  std::span<const http::Field> decoded) {
    if (const Flaw flaw = http::parse_request(head, request, decoded); flaw != Flaw::none) return flaw;
    if (request.target.size() > limits.max_target_size) return Flaw::target_too_long;
    return is_too_large(request.framing.length, limits) ? Flaw::body_too_large : Flaw::none;
}

bool is_too_large(std::uint64_t body_size, const config::Clients& limits) {
    return limits.max_body_size && body_size > *limits.max_body_size;
}

}  // namespace levee::server
