#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "http/message.hpp"
#include "http/names.hpp"

namespace levee::http {

/// What is wrong with a message.
LEVEE_NAMED_ENUM(Flaw, none, bad_start_line, bad_line_ending, bad_field, folded_field, bad_target, bad_host,
                 bad_content_length, bad_transfer_encoding, ambiguous_length, bad_chunk, unsupported_version,
                 unsupported_expectation, unsupported_method, target_too_long, head_too_large, body_too_large,
                 body_cut_short, too_slow)

/// A request with more is `head_too_large`.
inline constexpr std::size_t max_request_fields = 256;

/// The status that refuses a request with this flaw, and one sentence that tells its sender why.
int status_of(Flaw flaw);
std::string_view describe(Flaw flaw);

/// The size of the head at the start of `bytes`, through its empty line, or 0 if it has not all arrived.
/// `searched` is how many of the bytes an earlier call has seen, which keeps a trickle linear.
/// An empty line ended by a bare LF ends a head too, so that parsing refuses it at once.
std::size_t head_size(std::string_view bytes, std::size_t searched = 0);

/// Parses a whole head into views of it. Reusing `request` makes this free of allocation.
/// `decoded` are more of its fields, which HTTP/2's codec has taken apart and found well-formed. The same
/// rules hold for them, but only `head` can state the framing.
Flaw parse_request(std::string_view head, Request& request, std::span<const Field> decoded = {});

/// Likewise for a response. Folded lines are unfolded in place.
Flaw parse_response(std::span<char> head, bool answers_head_request, Response& response);

}  // namespace levee::http
