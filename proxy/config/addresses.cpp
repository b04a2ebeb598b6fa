#include "config/addresses.hpp"

#include <arpa/inet.h>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <fmt/format.h>
#include <sys/un.h>

#include "config/characters.hpp"

namespace levee::config {
namespace {

constexpr auto npos = std::string_view::npos;

/// IPv4 addresses lie in ::ffff:0:0/96.
constexpr Network ipv4_space{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96};

template <class Number>
std::optional<Number> parse_up_to(std::string_view digits, Number most) {
    const auto number = http::parse_number(digits);
    if (!number || *number > most) return std::nullopt;
    return static_cast<Number>(*number);
}

std::optional<std::uint16_t> parse_port(std::string_view digits) {
    return parse_up_to<std::uint16_t>(digits, 65535);
}

std::optional<Network> parse_network(const std::string& text) {
    const std::size_t slash = text.find('/');
    const auto address = parse_ip(text.substr(0, slash));
    if (!address) return std::nullopt;
    if (slash == npos) return Network{*address};
    const unsigned implied = text.contains(':') ? 0 : ipv4_space.prefix_bits;
    const auto bits = parse_up_to(text.substr(slash + 1), 128 - implied);
    if (!bits) return std::nullopt;
    return Network{*address, implied + *bits};
}

std::optional<std::string> parse_interface(std::string host) {
    if (host.empty() || host == "*") return "0.0.0.0";
    if (http::iequals(host, "localhost")) return "127.0.0.1";
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.contains(':')) {
        return std::nullopt;
    }
    if (!parse_ip(host)) return std::nullopt;
    return host;
}

/// Digits and dots that are no IP address are a typing mistake, not a name.
bool is_host(const std::string& host) {
    return parse_ip(host) || (is_word(host, ".-_") && host.find_first_not_of("0123456789.") != npos);
}

struct Scheme {
    std::string_view name;
    std::uint16_t default_port;
    std::uint16_t default_tls_port;
    std::string_view expected;
    std::string_view syntax_hint;
};

constexpr Scheme http_scheme{"http", 80, 443, "a URL such as http://127.0.0.1:3000", ""};
constexpr Scheme redis_scheme{"redis", 6379, 6379, "a URL such as redis://user:password@host:6379/0",
                              "percent-encode any of / ? # @ % and spaces in a password"};

struct ServerUrl {
    Address address;
    std::optional<std::string> user;
    std::optional<std::string> password;
    std::string path;  ///< Without the slashes at its ends.
};

std::string inner_path(std::string_view path) {
    if (path.starts_with('/')) path.remove_prefix(1);
    if (path.ends_with('/')) path.remove_suffix(1);
    return std::string(path);
}

/// Boost 1.81 ends the host of `http://10.0.0.1.example.com` after the digits, unless one is percent-encoded.
std::string with_host_escaped(std::string url) {
    const std::size_t user_end = url.find('@');
    const std::size_t host = user_end == npos ? url.find("://") + 3 : user_end + 1;
    if (url[host] >= '0' && url[host] <= '9') url.insert(host, "%3");
    return url;
}

/// No query or fragment, and nothing left over after the port, which Boost 1.81 would take for a path.
bool is_plain(const boost::urls::url_view& url) {
    return !url.has_query() && !url.has_fragment() && (url.encoded_path().empty() || url.is_path_absolute());
}

Address read_socket_path(const Value& value, std::string_view text) {
    std::string_view path = text.substr(std::string_view("unix:").size());
    if (path.starts_with("///")) path.remove_prefix(2);
    if (!path.starts_with('/') || path.size() >= sizeof(sockaddr_un::sun_path)) {
        value.refuse("a socket such as unix:/run/app.sock",
                     "its path is absolute, and at most 107 bytes long");
    }
    return {std::string(path)};
}

ServerUrl read_server_url(const Value& value, const Scheme& scheme) {
    std::string text = value.text(scheme.expected);
    if (text.starts_with("unix:")) {
        if (&scheme != &http_scheme) value.refuse(scheme.expected, "Unix sockets are not supported");
        return {read_socket_path(value, text)};
    }
    const bool has_scheme = text.contains("://");
    text = with_host_escaped(has_scheme ? text : fmt::format("{}://{}", scheme.name, text));

    const auto url = boost::urls::parse_uri(text);
    if (!url || !is_plain(*url)) value.refuse(scheme.expected, scheme.syntax_hint);
    const std::string written_scheme = lower_case(std::string(url->scheme()));
    const bool tls = written_scheme == fmt::format("{}s", scheme.name);
    const std::string host = lower_case(url->host_address());
    if (written_scheme != scheme.name && !tls) value.refuse(scheme.expected);
    if (!is_host(host)) value.refuse(scheme.expected, scheme.syntax_hint);
    if (!has_scheme && !url->has_port()) value.refuse(scheme.expected, "give the scheme or the port");
    const auto port = url->has_port() ? parse_port(std::string(url->port()))
                      : tls           ? scheme.default_tls_port
                                      : scheme.default_port;
    if (!port || *port == 0) value.refuse(scheme.expected, "a port is from 1 to 65535");

    ServerUrl server{.address = {host, *port, tls}, .path = inner_path(url->path())};
    if (url->has_userinfo()) server.user = url->user();
    if (url->has_password()) server.password = url->password();
    return server;
}

}  // namespace

std::optional<IpAddress> parse_ip(std::string_view written) {
    const std::string text(written);
    if (!is_word(text, ".:")) return std::nullopt;
    IpAddress address = ipv4_space.address;
    if (::inet_pton(AF_INET, text.c_str(), &address[ipv4_space.prefix_bits / 8]) == 1) return address;
    if (::inet_pton(AF_INET6, text.c_str(), address.data()) == 1) return address;
    return std::nullopt;
}

Address read_listen_address(const Value& value) {
    constexpr std::string_view expected =
        "an IP address and a port, such as 127.0.0.1:8080, \"[::1]:8080\" or :8080";
    const std::string text = value.text(expected);
    const std::size_t colon = text.rfind(':');
    const auto host = parse_interface(colon == npos ? "localhost" : text.substr(0, colon));
    const auto port = parse_port(colon == npos ? text : text.substr(colon + 1));
    if (!host || !port) value.refuse(expected);
    return {*host, *port};
}

Address read_origin_url(const Value& value) {
    const ServerUrl url = read_server_url(value, http_scheme);
    if (url.user) value.refuse(http_scheme.expected, "a user and password are not supported");
    if (!url.path.empty())
        value.refuse(http_scheme.expected, "a path is not supported, as requests keep their own");
    return url.address;
}

void read_redis_url(const Value& value, RedisNode& node) {
    const Value hidden = value.secret();
    const ServerUrl url = read_server_url(hidden, redis_scheme);
    const auto database = url.path.empty() ? 0U : parse_up_to(url.path, 65535U);
    if (!database) hidden.refuse(redis_scheme.expected, "the path is a database's number");
    node.address = url.address;
    node.database = *database;
    // As for redis-cli, a lone word before the @ is the password.
    node.user = url.password ? url.user.value_or("") : "";
    node.password = url.password ? *url.password : url.user.value_or("");
}

Network read_network(const Value& value) {
    constexpr std::string_view expected = "an IP address or a range such as 10.0.0.0/8";
    const auto network = parse_network(value.text(expected));
    if (!network) value.refuse(expected);
    return *network;
}

bool is_loopback(const Address& address) {
    const auto ip = parse_ip(address.host);
    return ip && (ip == parse_ip("::1") || parse_network("127.0.0.0/8").value().contains(*ip));
}

}  // namespace levee::config
