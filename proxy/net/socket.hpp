#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "net/lookout.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

namespace levee::net {

using Tcp = boost::asio::ip::tcp;

struct Stream::Socket final : Lookout, Deadline, Chore {
    explicit Socket(Loop& loop) : Lookout(loop), Deadline(loop) {}

    /// Keeps the reason, and returns whether there was none.
    bool succeeded(const boost::system::error_code& result);

    void expire() override;
    Task<bool> connect(AnyProtocol::endpoint endpoint, Duration timeout);

    /// As much as the kernel takes at once. False on an error.
    bool send(Output& output);
    bool send_encrypted();

    /// For `splice`, which has no flag for a socket not to block.
    int unblocked();

    // stream_read.cpp
    void start(Reading& reading);
    void abort_reading();
    void look() override;
    void attend() override;
    bool try_reading();
    ssize_t receive(Buffer& buffer);
    ssize_t take_shortcut(Shortcut& shortcut);
    void wait_for_input();
    void resume_reader_soon();

    std::unique_ptr<Tls> tls;
    std::error_code error;
    bool expired = false;
    bool finishing = false;
    bool was_reset = false;  ///< The kernel says so only once, and may say it to a write.

    Reading* reader = nullptr;
    /// The last read took all the bytes that there were, but the end of the stream may lie behind them.
    bool unconfirmed = false;
};

/// Asks `poll`, without waiting.
bool has_event(int descriptor, short event);

config::IpAddress to_ip(const boost::asio::ip::address& address);
boost::asio::ip::address from_ip(const config::IpAddress& address);

}  // namespace levee::net
