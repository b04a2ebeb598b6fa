#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include <boost/beast/http/basic_parser.hpp>

namespace levee::http {

/// Beast's parser with its own limits lifted and callbacks that do nothing, so that a subclass has only those
/// it needs. It is slow to compile: only this folder's sources include it.
template <bool is_request>
class BeastParser : public boost::beast::http::basic_parser<is_request> {
public:
    using Error = boost::beast::error_code;

    BeastParser() {
        this->header_limit(std::numeric_limits<std::uint32_t>::max());
        this->body_limit(boost::none);
    }

    /// Returns how many of the bytes it used.
    std::size_t feed(std::string_view bytes, Error& error) {
        return this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    }

protected:
    using Text = boost::beast::string_view;
    using Name = boost::beast::http::field;
    using Verb = boost::beast::http::verb;

    void on_request_impl(Verb, Text, Text, int, Error&) override {}
    void on_response_impl(int, Text, int, Error&) override {}
    void on_field_impl(Name, Text, Text, Error&) override {}
    void on_header_impl(Error&) override {}
    void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
    std::size_t on_body_impl(Text, Error&) override { return 0; }
    void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
    std::size_t on_chunk_body_impl(std::uint64_t, Text, Error&) override { return 0; }
    void on_finish_impl(Error&) override {}

    // Only later versions of Beast have this callback.
    virtual void on_trailer_field_impl(Name, Text, Text, Error&) {}  // NOLINT(modernize-use-override)
};

}  // namespace levee::http
