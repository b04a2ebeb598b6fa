#pragma once

#include <string>
#include <string_view>

#include "http/text.hpp"
#include "policy/route.hpp"

namespace levee::policy {

struct Parameter {
    std::string_view name;
    std::string_view text;  ///< The name and the value, as sent.
};

/// Calls `visit` with each parameter in the query of a URL without a fragment.
template <class Visit>
void each_parameter(std::string_view url, Visit visit) {
    http::take_until(url, '?');
    while (!url.empty()) {
        const std::string_view text = http::take_until(url, '&');
        if (!text.empty()) visit(Parameter{http::before(text, '='), text});
    }
}

/// Appends a target with its query as the rules want it: without the ignored parameters, and perhaps sorted.
void append_normal_target(std::string& out, std::string_view target, const Rules& rules);

}  // namespace levee::policy
