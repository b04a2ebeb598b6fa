#include "policy/query.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace levee::policy {
namespace {

/// Parameters of one name keep their order, which backends heed. `stable_sort` would allocate.
bool comes_first(const Parameter& a, const Parameter& b) {
    return a.name != b.name ? a.name < b.name : a.text.data() < b.text.data();
}

}  // namespace

void append_normal_target(std::string& out, std::string_view target, const Rules& rules) {
    if (rules.ignore_query.empty() && !rules.sort_query) {
        out += target;
        return;
    }
    thread_local std::vector<Parameter> kept;  // Kept for its capacity.
    kept.clear();
    each_parameter(target, [&](const Parameter& parameter) {
        if (!matches_any(rules.ignore_query, parameter.name)) kept.push_back(parameter);
    });
    if (rules.sort_query) std::ranges::sort(kept, comes_first);

    out += http::before(target, '?');
    char separator = '?';
    for (const Parameter& parameter : kept) {
        out += std::exchange(separator, '&');
        out += parameter.text;
    }
}

}  // namespace levee::policy
