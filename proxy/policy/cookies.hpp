#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "policy/route.hpp"

namespace levee::policy {

struct Cookie {
    std::string_view name;
    std::string_view text;  ///< The name and the value, as sent.
};

/// Calls `visit` with each cookie of one Cookie line. Every semicolon separates, quoted or not, as it does
/// for most backends: honouring quotes would let one cookie hide another.
template <class Visit>
void each_cookie(std::string_view line, Visit visit) {
    while (!line.empty()) {
        const std::string_view text = http::trim(http::take_until(line, ';'));
        if (!text.empty()) visit(Cookie{http::trim(http::before(text, '=')), text});
    }
}

/// Likewise over all of a request's Cookie lines.
template <class Visit>
void each_cookie(const http::Fields& fields, Visit visit) {
    for (const http::Field& field : fields) {
        if (http::iequals(field.name, "cookie")) each_cookie(field.value, visit);
    }
}

enum class CookieKind : std::uint8_t { credential, ignored, keyed };

CookieKind kind_of_cookie(std::string_view name, const Rules& rules);

/// Appends the cookies that a shared fetch carries, as the value of one Cookie line.
void append_shared_cookies(std::string& out, const http::Fields& fields, const Rules& rules);

}  // namespace levee::policy
