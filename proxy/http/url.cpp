#include "http/url.hpp"

#include "http/text.hpp"

namespace levee::http {
namespace {

constexpr std::size_t npos = std::string_view::npos;

Url split_after_slashes(std::string_view scheme, std::string_view rest) {
    const std::string_view host = rest.substr(0, rest.find_first_of("/?"));
    return {scheme, host, rest.substr(host.size())};
}

bool is_host_name(std::string_view name) {
    if (name.size() > 2 && name.front() == '[' && name.back() == ']') {
        return name.find_first_not_of("0123456789abcdefABCDEF:.", 1) == name.size() - 1;
    }
    const auto is_allowed = [](char c) {
        return is_alnum(c) || c == '.' || c == '-' || c == '_' || c == '~';
    };
    return !name.empty() && name.size() <= 255 && std::ranges::all_of(name, is_allowed);
}

bool is_port(std::string_view digits) {
    return digits.size() <= 5 && parse_number(digits).value_or(65536) <= 65535;
}

bool has_scheme(std::string_view reference) {
    const std::size_t mark = reference.find_first_of(":/?");
    return mark != npos && reference[mark] == ':';
}

/// RFC 3986, 5.2.4, for a target that starts with a slash or has an empty path.
std::string without_dot_segments(std::string_view target) {
    const std::string_view path = before(target, '?');
    std::string result;
    for (std::string_view rest = path; !rest.empty();) {
        const std::string_view segment = rest.substr(0, rest.find('/', 1));
        rest.remove_prefix(segment.size());
        if (segment == "/.." && !result.empty()) result.erase(result.rfind('/'));
        if (segment != "/." && segment != "/..") {
            result += segment;
        } else if (rest.empty()) {
            result += '/';
        }
    }
    if (result.empty()) result += '/';
    return result.append(target.substr(path.size()));
}

std::string resolve_relative(std::string_view reference, std::string_view base) {
    if (reference.empty()) return std::string(base);
    if (reference.front() == '/') return without_dot_segments(reference);
    const std::string_view path = before(base, '?');
    if (reference.front() == '?') return std::string(path).append(reference);
    const std::string_view directory = path.starts_with('/') ? path.substr(0, path.rfind('/') + 1) : "/";
    return without_dot_segments(std::string(directory).append(reference));
}

}  // namespace

std::optional<Url> split_url(std::string_view text) {
    if (istarts_with(text, "http://")) return split_after_slashes("http", text.substr(7));
    if (istarts_with(text, "https://")) return split_after_slashes("https", text.substr(8));
    return std::nullopt;
}

bool is_host(std::string_view text) {
    const std::string_view name = without_port(text);
    return is_host_name(name) && (text.size() <= name.size() + 1 || is_port(text.substr(name.size() + 1)));
}

std::string_view without_port(std::string_view host) {
    return host.substr(0, host.find(':', host.starts_with('[') ? host.find(']') : 0));
}

std::string_view without_default_port(std::string_view host, std::string_view scheme) {
    const std::string_view name = without_port(host);
    const std::string_view port = host.substr(name.size());
    return port == ":" || port == (scheme == "https" ? ":443" : ":80") ? name : host;
}

std::optional<std::string> resolve_on_host(std::string_view reference, const Url& base) {
    reference = before(reference, '#');
    // Browsers read a backslash as a slash, so `/\host` leads elsewhere.
    if (before(reference, '?').contains('\\')) return std::nullopt;
    if (!reference.starts_with("//") && !has_scheme(reference))
        return resolve_relative(reference, base.target);

    const auto url = reference.starts_with("//") ? split_after_slashes(base.scheme, reference.substr(2))
                                                 : split_url(reference);
    if (!url || !iequals(without_default_port(url->host, url->scheme),
                         without_default_port(base.host, base.scheme))) {
        return std::nullopt;
    }
    return without_dot_segments(url->target);
}

}  // namespace levee::http
