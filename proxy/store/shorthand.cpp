#include "store/shorthand.hpp"

#include <algorithm>
#include <climits>

#include "http/text.hpp"

// A short head is a row of steps: the number of a phrase, a count, and that many bytes as they are.
namespace levee::store::shorthand {
namespace {

// clang-format off
constexpr std::string_view phrases[] = {
    "", "\r\nAccept-Ranges: bytes", "\r\nAccess-Control-Allow-Credentials: true",
    "\r\nAccess-Control-Allow-Headers: ", "\r\nAccess-Control-Allow-Methods: ",
    "\r\nAccess-Control-Allow-Origin: ", "\r\nAccess-Control-Allow-Origin: *",
    "\r\nAccess-Control-Expose-Headers: ", "\r\nAllow: ", "\r\nCache-Control: ",
    "\r\nCache-Control: max-age=", "\r\nCache-Control: public, max-age=",
    "\r\nCache-Control: public, s-maxage=", "\r\nContent-Disposition: ", "\r\nContent-Language: ",
    "\r\nContent-Security-Policy: ", "\r\nContent-Type: ", "\r\nContent-Type: application/",
    "\r\nContent-Type: application/javascript", "\r\nContent-Type: application/json",
    "\r\nContent-Type: application/json; charset=utf-8", "\r\nContent-Type: application/octet-stream",
    "\r\nContent-Type: image/", "\r\nContent-Type: text/", "\r\nContent-Type: text/html; charset=UTF-8",
    "\r\nContent-Type: text/html; charset=utf-8", "\r\nCross-Origin-Opener-Policy: same-origin",
    "\r\nDate: ", "\r\nETag: ", "\r\nExpires: ", "\r\nLast-Modified: ", "\r\nLink: <", "\r\nLocation: ",
    "\r\nPermissions-Policy: ", "\r\nReferrer-Policy: ",
    "\r\nReferrer-Policy: strict-origin-when-cross-origin", "\r\nServer: ", "\r\nServer: Apache",
    "\r\nServer: nginx", "\r\nStrict-Transport-Security: max-age=", "\r\nVary: ",
    "\r\nVary: Accept-Encoding", "\r\nX-Content-Type-Options: nosniff", "\r\nX-Frame-Options: DENY",
    "\r\nX-Frame-Options: SAMEORIGIN", "\r\nX-Powered-By: ", "\r\nX-Request-Id: ", "\r\nX-XSS-Protection: ",
    "\r\ncache-control: ", "\r\ncontent-type: ", "\r\ndate: ", "\r\netag: ", "\r\nlast-modified: ",
    "\r\nserver: ", "\r\nvary: ", "HTTP/1.1 ", "HTTP/1.1 200 OK",
};
// clang-format on
static_assert(std::ranges::is_sorted(phrases) && std::size(phrases) <= UCHAR_MAX);

/// The longest. All that begin the text sort just before it, and the empty one begins any.
std::size_t phrase_at(std::string_view text) {
    const auto* phrase = std::ranges::upper_bound(phrases, text) - 1;
    while (!text.starts_with(*phrase)) --phrase;
    return static_cast<std::size_t>(phrase - phrases);
}

}  // namespace

void shorten(std::string& out, std::string_view head) {
    while (!head.empty()) {
        const std::size_t phrase = phrase_at(head);
        head.remove_prefix(phrases[phrase].size());
        const std::string_view rest = head.substr(0, UCHAR_MAX);
        const std::string_view literal = rest.substr(0, rest.find('\r', phrase == 0 ? 1 : 0));
        out += static_cast<char>(phrase);
        out += static_cast<char>(literal.size());
        out += literal;
        head.remove_prefix(literal.size());
    }
}

void expand(std::string& out, std::string_view shortened) {
    while (!shortened.empty()) {
        const std::size_t count = static_cast<unsigned char>(shortened[1]);
        http::append(out, phrases[static_cast<unsigned char>(shortened[0])], shortened.substr(2, count));
        shortened.remove_prefix(2 + count);
    }
}

}  // namespace levee::store::shorthand
