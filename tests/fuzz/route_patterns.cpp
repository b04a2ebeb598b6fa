/// A route's pattern matches what a plain reading of its rules says, and a path is read the same every time.

#include <string>
#include <vector>

#include "fuzz.hpp"
#include "policy/path.hpp"
#include "policy/pattern.hpp"

namespace levee::fuzz {
namespace {

/// The rules with no shortcut: it follows every length of the text that the pattern so far can cover.
bool matches_slowly(std::string_view pattern, std::string_view text, bool has_parameters) {
    std::vector<char> covered(text.size() + 1);
    covered[0] = 1;
    while (!pattern.empty()) {
        const char element = pattern.front();
        const bool is_parameter = has_parameters && element == '{';
        pattern.remove_prefix(is_parameter ? pattern.find('}') + 1 : 1);
        std::vector<char> next(covered.size());
        for (std::size_t size = 0; size <= text.size(); ++size) {
            const std::string_view rest = text.substr(size);
            if (element == '*') {
                next[size] = covered[size] || (size > 0 && next[size - 1]);
            } else if (covered[size] && !rest.empty()) {
                if (is_parameter ? rest.front() != '/' : rest.front() == element)
                    next[size + (is_parameter ? http::before(rest, '/').size() : 1)] = 1;
            }
        }
        covered = next;
    }
    return covered.back();
}

void check_pattern(std::string_view text, std::string_view path) {
    if (policy::PathPattern::check(text)) return;
    std::string glob;
    policy::read_strictly(glob, text);
    const bool expected =
        matches_slowly(glob, path, true) ||
        (glob.ends_with("/*") && matches_slowly(glob.substr(0, glob.size() - 2), path, true));

    const policy::PathPattern pattern(text);
    HOLDS(pattern.matches(path) == expected);
    const bool loosely = pattern.matches_loosely(path);
    if (!expected) return;
    HOLDS(loosely);
    for (const auto& [name, value] : pattern.parameters_in(path))
        HOLDS(!name.empty() && !value.empty() && !value.contains('/'));
}

void check_readings(const std::string& path) {
    std::string strict;
    std::string loose;
    policy::read_strictly(strict, path);
    policy::read_loosely(loose, path);
    HOLDS(std::ranges::count(strict, '/') == std::ranges::count(path, '/'));
    HOLDS(loose.find_first_of("\\;") == std::string::npos && !loose.contains("//"));
    // A request's target has no raw NUL.
    if (policy::is_plain(path) && !path.contains('\0'))
        HOLDS(strict == path && loose == path && !policy::is_ambiguous(loose));
}

void check(std::string_view input) {
    const std::string_view pattern = take_line(input).substr(0, 64);
    const std::string path = "/" + std::string(input.substr(0, 128));
    HOLDS(policy::matches_wildcard(pattern, path) == matches_slowly(pattern, path, false));
    check_pattern(pattern, path);
    check_readings(path);
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
