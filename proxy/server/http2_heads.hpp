#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nghttp2/nghttp2.h>

#include "config/config.hpp"
#include "http/parser.hpp"
#include "net/buffer.hpp"

/// Between HTTP/2's lists of fields and the HTTP/1 heads that the rest of the proxy reads and writes.
namespace levee::server {

/// Gathers a request for the HTTP/1.1 parser, so that one set of rules holds for both protocols. nghttp2 has
/// by then refused malformed names and values, misplaced pseudo-fields and connection-specific fields.
class Http2RequestHead {
public:
    explicit Http2RequestHead(const config::Clients& limits) : limits_(limits) {}

    void clear();
    void add(std::string_view name, std::string_view value);
    std::size_t size() const { return size_; }

    /// `request` gets views of this. After a flaw it has only a method.
    http::Flaw parse(bool body_follows, http::Request& request);

private:
    http::Flaw finish(bool body_follows, http::Request& request);
    void keep(std::string_view name, std::string_view value);
    std::span<const http::Field> kept_fields() const;

    const config::Clients& limits_;
    std::string method_;
    std::string path_;
    std::string authority_;
    std::string cookies_;
    std::string length_;
    std::string text_;  ///< The request line and the framing.
    net::Buffer kept_;  ///< The other fields' names and values, back to back.
    std::vector<std::pair<std::size_t, std::size_t>> kept_sizes_;
    std::size_t size_ = 0;
};

/// The fields of a head that may travel over HTTP/2, as views of it. The list lasts until the next call.
std::span<const nghttp2_nv> http2_fields(std::string_view head);

}  // namespace levee::server
