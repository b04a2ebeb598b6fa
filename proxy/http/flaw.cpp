#include "http/parser.hpp"

namespace levee::http {

int status_of(Flaw flaw) {
    switch (flaw) {
        case Flaw::too_slow: return 408;
        case Flaw::body_too_large: return 413;
        case Flaw::target_too_long: return 414;
        case Flaw::unsupported_expectation: return 417;
        case Flaw::head_too_large: return 431;
        case Flaw::unsupported_method: return 501;
        case Flaw::unsupported_version: return 505;
        default: return 400;
    }
}

std::string_view describe(Flaw flaw) {
    switch (flaw) {
        case Flaw::none: break;
        case Flaw::bad_start_line: return "The first line is not that of an HTTP/1.1 message.";
        case Flaw::bad_line_ending: return "Every line of the head must end in CR LF.";
        case Flaw::bad_field: return "A header has a malformed name or value.";
        case Flaw::folded_field: return "A header must not be folded over several lines.";
        case Flaw::bad_target:
            return "The target must be a path or an http(s) URL, without a fragment or control characters.";
        case Flaw::bad_host:
            return "There must be exactly one Host header, with a host name and at most a port.";
        case Flaw::bad_content_length: return "Content-Length must be one decimal number.";
        case Flaw::bad_transfer_encoding:
            return "The only Transfer-Encoding supported is chunked, on HTTP/1.1.";
        case Flaw::ambiguous_length:
            return "A message must not have both Content-Length and Transfer-Encoding.";
        case Flaw::bad_chunk: return "The chunked body is malformed.";
        case Flaw::unsupported_version: return "Only HTTP/1.0 and HTTP/1.1 are spoken on this connection.";
        case Flaw::unsupported_expectation: return "The only expectation supported is 100-continue.";
        case Flaw::unsupported_method: return "This is a reverse proxy: it does not support CONNECT.";
        case Flaw::target_too_long: return "The URL is too long.";
        case Flaw::head_too_large: return "The headers are too large or too many.";
        case Flaw::body_too_large: return "The body is too large.";
        case Flaw::body_cut_short: return "The connection ended before the body did.";
        case Flaw::too_slow: return "The message did not arrive in time.";
    }
    return "The message is well formed.";
}

}  // namespace levee::http
