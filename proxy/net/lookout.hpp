#pragma once

#include <boost/asio/basic_stream_socket.hpp>
#include <boost/asio/generic/stream_protocol.hpp>

#include "net/asio.hpp"

namespace levee::net {

using AnyProtocol = boost::asio::generic::stream_protocol;

/// An Asio socket that can wait for input without a system call.
///
/// Asio's own reads try the socket before every wait, and its `async_wait` registers it anew. Either costs a
/// twentieth of a hit. So this class, and no other, speaks to Asio's reactor directly.
class Lookout : public boost::asio::basic_stream_socket<AnyProtocol, Executor> {
public:
    explicit Lookout(Loop& loop);
    Lookout(const Lookout&) = delete;

    /// Has `look` called once: when anything has arrived since the last watch, or on `cancel` or `close`.
    void watch();

    /// Set when that happens, which may be during `watch`. Whoever reads the socket clears it.
    bool stirred = false;

protected:
    ~Lookout();

private:
    struct Watch;

    virtual void look() = 0;

    Loop& loop_;
    Watch* watch_;  ///< It frees itself if Asio still has it when this ends.
};

}  // namespace levee::net
