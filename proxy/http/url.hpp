#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace levee::http {

struct Url {
    std::string_view scheme;
    std::string_view host;    ///< With its port, if it has one.
    std::string_view target;  ///< The path and query.
};

/// Splits an http or https URL. Its path may be empty.
std::optional<Url> split_url(std::string_view text);

/// Whether this is a name, an IPv4 address or an IPv6 address in brackets, with or without a port.
bool is_host(std::string_view text);

std::string_view without_port(std::string_view host);
std::string_view without_default_port(std::string_view host, std::string_view scheme);

/// The path and query that a reference, such as a Location, leads to from `base`. None if it leaves the host.
std::optional<std::string> resolve_on_host(std::string_view reference, const Url& base);

}  // namespace levee::http
