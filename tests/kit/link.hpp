#pragma once

#include <cstdint>
#include <stop_token>

#include "kit/redis.hpp"
#include "kit/socket.hpp"
#include "kit/wait.hpp"

namespace kit {

/// The network between one proxy and one Redis node, which can fail while both of them stay well.
class Link {
public:
    explicit Link(const Redis& redis);

    /// The node under its own name, reached through this link.
    Node node() const;
    std::uint16_t port() const { return server_.port().number(); }

    /// Closes every connection and refuses new ones.
    void cut() { server_.stop(); }
    /// Accepts connections and bytes, but holds them back in both directions.
    void silence() { flow_.close(); }
    /// Ends either fault. Bytes that were held arrive late.
    void heal();

private:
    void relay(Socket& near, const std::stop_token& stop);
    void pump(Socket& from, Socket& to, const std::stop_token& stop);

    const Redis& redis_;
    Gate flow_;
    Server server_;
};

}  // namespace kit
