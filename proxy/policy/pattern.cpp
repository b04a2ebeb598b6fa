#include "policy/pattern.hpp"

#include "http/text.hpp"
#include "policy/path.hpp"

namespace levee::policy {
namespace {

constexpr std::size_t npos = std::string_view::npos;

struct Syntax {
    bool any_case = false;
    bool parameters = false;
};

/// Cuts the pattern's first element, which is no star, and what it matches off both.
template <Syntax syntax>
bool take_element(std::string_view& pattern, std::string_view& text) {
    if (syntax.parameters && pattern.front() == '{') {
        const std::size_t segment = http::before(text, '/').size();
        http::take_until(pattern, '}');
        text.remove_prefix(segment);
        return segment > 0;
    }
    const bool same = syntax.any_case ? http::lower(pattern.front()) == http::lower(text.front())
                                      : pattern.front() == text.front();
    pattern.remove_prefix(1);
    text.remove_prefix(1);
    return same;
}

/// Only the latest star ever needs to take more, so the cost is at most the product of the two lengths.
template <Syntax syntax>
bool matches_glob(std::string_view pattern, std::string_view text) {
    std::string_view after_star;
    std::string_view star_stopped_at;
    while (!text.empty()) {
        if (pattern.starts_with('*')) {
            pattern.remove_prefix(1);
            if (pattern.empty()) return true;
            after_star = pattern;
            star_stopped_at = text;
        } else if (pattern.empty() || !take_element<syntax>(pattern, text)) {
            if (after_star.empty()) return false;
            star_stopped_at.remove_prefix(1);
            pattern = after_star;
            text = star_stopped_at;
        }
    }
    return pattern.find_first_not_of('*') == npos;
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
    return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

template <bool any_case>
bool matches_path(std::string_view glob, std::string_view path) {
    constexpr Syntax syntax{.any_case = any_case, .parameters = true};
    return matches_glob<syntax>(glob, path) ||
           (glob.ends_with("/*") && matches_glob<syntax>(without_suffix(glob, "/*"), path));
}

bool is_parameter(std::string_view segment) {
    return segment.size() > 2 && segment.front() == '{' && segment.back() == '}' &&
           segment.find_first_of("{}*", 1) == segment.size() - 1;
}

}  // namespace

bool matches_wildcard(std::string_view pattern, std::string_view text) {
    return matches_glob<Syntax{}>(pattern, text);
}

bool matches_any(std::span<const std::string> patterns, std::string_view text) {
    return std::ranges::any_of(
        patterns, [text](const std::string& pattern) { return matches_wildcard(pattern, text); });
}

bool imatches_any(std::span<const std::string> patterns, std::string_view text) {
    return std::ranges::any_of(patterns, [text](const std::string& pattern) {
        return matches_glob<Syntax{.any_case = true}>(pattern, text);
    });
}

std::optional<std::string> PathPattern::check(std::string_view text) {
    if (!text.starts_with('/') && !text.starts_with('*'))
        return "a path that starts with / or *, such as /news/* or *.css";
    if (text.find_first_of("?#") != npos) return "a path without a query or a fragment";
    const PathPattern pattern(text);
    for (std::string_view rest = pattern.glob_; !rest.empty();) {
        const std::string_view segment = http::take_until(rest, '/');
        if (segment.find_first_of("{}") != npos && !is_parameter(segment)) {
            return "a path whose parameters are whole segments with a name, such as /users/{id}";
        }
    }
    return std::nullopt;
}

PathPattern::PathPattern(std::string_view text) : text_(text) {
    read_strictly(glob_, text);
    const std::string_view stem = without_suffix(without_suffix(glob_, "/*"), "/");
    prefix_size_ = std::min(stem.find_first_of("*{"), stem.size());
    suffix_size_ = glob_.size() - (glob_.find_last_of("*}") + 1);
}

bool PathPattern::matches(std::string_view path) const {
    // Sibling routes differ at the end of their fixed text, so one byte turns most of them away.
    if (path.size() < prefix_size_ || (prefix_size_ > 0 && path[prefix_size_ - 1] != glob_[prefix_size_ - 1]))
        return false;
    const std::string_view glob = glob_;
    return path.starts_with(glob.substr(0, prefix_size_)) &&
           path.ends_with(glob.substr(glob.size() - suffix_size_)) &&
           matches_path<false>(glob.substr(prefix_size_), path.substr(prefix_size_));
}

Parameters PathPattern::parameters_in(std::string_view path) const {
    Parameters parameters;
    for (std::string_view rest = http::before(glob_, '*'); !rest.empty();) {
        const std::string_view segment = http::take_until(rest, '/');
        const std::string_view value = http::take_until(path, '/');
        if (is_parameter(segment)) parameters.emplace_back(segment.substr(1, segment.size() - 2), value);
    }
    return parameters;
}

bool PathPattern::matches_loosely(std::string_view path) const {
    if (!http::istarts_with(path, std::string_view(glob_).substr(0, prefix_size_))) return false;
    return matches_path<true>(glob_, path) ||
           matches_path<true>(without_suffix(glob_, "/"), without_suffix(path, "/"));
}

}  // namespace levee::policy
