#pragma once

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "net/asio.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

namespace levee::net {

using Tcp = boost::asio::ip::tcp;
using AnyProtocol = boost::asio::generic::stream_protocol;

struct Stream::Socket final : Deadline {
    explicit Socket(Loop& loop) : Deadline(loop), raw(loop.asio().context) {}

    void expire() override;

    /// Keeps the reason, and returns whether there was none.
    bool succeeded(const boost::system::error_code& result);

    Task<bool> connect(AnyProtocol::endpoint endpoint, Duration timeout);

    /// As much as the kernel takes at once. False on an error.
    bool send(Output& output);
    bool send_encrypted();

    boost::asio::basic_stream_socket<AnyProtocol, Executor> raw;
    std::unique_ptr<Tls> tls;
    std::error_code error;
    bool expired = false;
    bool receiving = false;  ///< A read is waiting to fill the buffer of `tls`.
};

config::IpAddress to_ip(const boost::asio::ip::address& address);
boost::asio::ip::address from_ip(const config::IpAddress& address);

}  // namespace levee::net
