#pragma once

#include "config/config.hpp"
#include "http/parser.hpp"
#include "net/loop.hpp"

namespace levee::server {

/// One client's connection, in whichever protocol.
class Session : public net::ListHook {
public:
    /// Until the connection ends.
    virtual Task<> run() = 0;

    /// Closes after the requests under way, or soon if there are none.
    virtual void wind_down() = 0;

protected:
    /// How long a client's bytes are still read after the last word, so that a reset does not destroy that.
    static constexpr Duration linger = std::chrono::seconds(2);

    ~Session() = default;
};

/// Parses a whole head, and checks the target and the announced body against the limits.
http::Flaw read_request(std::string_view head, const config::Clients& limits, http::Request& request,
                        std::span<const http::Field> decoded = {});

bool is_too_large(std::uint64_t body_size, const config::Clients& limits);

}  // namespace levee::server
