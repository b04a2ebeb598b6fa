#include "server/proxy_protocol.hpp"

#include "config/addresses.hpp"
#include "http/text.hpp"

namespace levee::server {
namespace {

using namespace std::string_view_literals;
using State = ProxyHeader::State;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr ProxyHeader malformed{State::malformed};

bool is_port(std::string_view text) {
    const auto number = http::parse_number(text);
    return number && *number <= UINT16_MAX;
}

/// `PROXY TCP4 source destination port port`
ProxyHeader parse_text(std::string_view bytes) {
    constexpr std::size_t max_size = 107;
    const std::size_t end = bytes.substr(0, max_size).find("\r\n");
    if (end == std::string_view::npos) return bytes.size() < max_size ? ProxyHeader{} : malformed;

    std::string_view line = bytes.substr(0, end).substr(text_signature.size());
    const auto word = [&] { return http::take_until(line, ' '); };
    const std::string_view family = word();
    if (family == "UNKNOWN") return {State::whole, end + 2};
    const auto source = config::parse_ip(word());
    const bool understood = (family == "TCP4" || family == "TCP6") && source && config::parse_ip(word()) &&
                            is_port(word()) && is_port(line);
    return understood ? ProxyHeader{State::whole, end + 2, source} : malformed;
}

/// The signature, a command, a family and a length; then two addresses, two ports, and extensions to skip.
ProxyHeader parse_binary(std::string_view bytes) {
    constexpr std::size_t fixed_size = 16;
    constexpr std::size_t ports_size = 4;
    constexpr std::size_t local = 0x20, proxied = 0x21, tcp4 = 0x11, tcp6 = 0x21;
    if (bytes.size() < fixed_size) return {};

    const auto byte = [&](std::size_t index) -> std::size_t {
        return static_cast<std::uint8_t>(bytes[index]);
    };
    const std::size_t command = byte(12);
    const std::size_t family = byte(13);
    const std::size_t size = fixed_size + byte(14) * 256 + byte(15);
    if (command != local && command != proxied) return malformed;
    if (bytes.size() < size) return {};
    if (command == local || (family != tcp4 && family != tcp6)) return {State::whole, size};

    const std::size_t width = family == tcp4 ? 4 : 16;
    if (size < fixed_size + 2 * width + ports_size) return malformed;
    config::IpAddress source{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
    std::ranges::copy(bytes.substr(fixed_size, width), source.end() - width);
    return {State::whole, size, source};
}

}  // namespace

ProxyHeader parse_proxy_header(std::string_view bytes) {
    if (bytes.starts_with(text_signature)) return parse_text(bytes);
    if (bytes.starts_with(binary_signature)) return parse_binary(bytes);
    return text_signature.starts_with(bytes) || binary_signature.starts_with(bytes) ? ProxyHeader{}
                                                                                    : malformed;
}

}  // namespace levee::server
