#pragma once

#include "net/buffer.hpp"
#include "net/stream.hpp"

namespace levee::net {

/// A connection, with what has been read from it already.
struct TunnelEnd {
    Stream& stream;
    Buffer& unread;
};

/// Copies bytes both ways until both sides have ended, one fails, or neither speaks for `silence`.
Task<> tunnel(TunnelEnd a, TunnelEnd b, Duration silence);

}  // namespace levee::net
