#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace levee::policy {

/// Whether `text` matches a pattern in which `*` stands for any run of characters.
bool matches_wildcard(std::string_view pattern, std::string_view text);

bool matches_any(std::span<const std::string> patterns, std::string_view text);

/// Likewise, in any letter case.
bool imatches_any(std::span<const std::string> patterns, std::string_view text);

/// Names and values.
using Parameters = std::vector<std::pair<std::string, std::string>>;

/// A route's path: `/about`, `/news/*` (which matches `/news` too, but not `/newsletter`), `*.css`,
/// `/users/{id}` (one whole, non-empty segment) or a mix of them.
class PathPattern {
public:
    /// What was expected instead, if `text` is no pattern.
    static std::optional<std::string> check(std::string_view text);

    explicit PathPattern(std::string_view text);

    /// Takes a decoded path.
    bool matches(std::string_view path) const;

    /// Also forgives letter case and a trailing slash, as many backends do.
    bool matches_loosely(std::string_view path) const;

    /// In a path that it matches. Those after a star have no fixed place, and are left out.
    Parameters parameters_in(std::string_view path) const;

    const std::string& text() const { return text_; }

private:
    std::string text_;
    std::string glob_;             ///< The text, decoded as a path is.
    std::size_t prefix_size_ = 0;  ///< How much of the glob every match starts with,
    std::size_t suffix_size_ = 0;  ///< and ends with.
};

}  // namespace levee::policy
