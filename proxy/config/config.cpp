#include "config/config.hpp"

#include <algorithm>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace levee::config {

std::string Address::text() const {
    if (is_unix()) return "unix:" + host;
    const bool is_ipv6 = host.contains(':');
    return (is_ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

bool Network::contains(const IpAddress& other) const {
    const std::size_t whole_bytes = prefix_bits / 8;
    const unsigned odd_bits = prefix_bits % 8;
    if (!std::equal(address.begin(), address.begin() + whole_bytes, other.begin())) return false;
    return odd_bits == 0 || (address[whole_bytes] ^ other[whole_bytes]) >> (8 - odd_bits) == 0;
}

std::string RedisNode::url() const {
    std::string text = address.tls ? "rediss://" : "redis://";
    if (!user.empty()) text += boost::urls::encode(user, boost::urls::unreserved_chars) + '@';
    text += address.text();
    if (database != 0) text += '/' + std::to_string(database);
    return text;
}

}  // namespace levee::config
