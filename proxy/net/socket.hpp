#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "net/asio.hpp"
#include "net/stream.hpp"

namespace levee::net {

using Tcp = boost::asio::ip::tcp;

struct Stream::Socket final : Deadline {
    explicit Socket(Loop& loop) : Deadline(loop), tcp(loop.asio().context) {}

    void expire() override;

    /// Keeps the reason, and returns whether there was none.
    bool succeeded(const boost::system::error_code& result);

    boost::asio::basic_stream_socket<Tcp, Executor> tcp;
    std::error_code error;
    bool expired = false;
};

config::IpAddress to_ip(const boost::asio::ip::address& address);
boost::asio::ip::address from_ip(const config::IpAddress& address);

}  // namespace levee::net
