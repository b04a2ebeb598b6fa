#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <sys/types.h>

#include "net/buffer.hpp"

namespace levee::net {

/// Moves bytes without copying them: their pages go through a pipe to the socket, which refers to them until
/// the peer has them. They may be given back to the kernel meanwhile, but never overwritten.
class Lender {
public:
    Lender();
    Lender(const Lender&) = delete;
    ~Lender();

    /// False if so few bytes are cheaper to copy, or the system has refused to lend.
    bool takes(std::uint64_t size);

    /// Like `send` on a socket that does not block. `head` is copied.
    ssize_t send(int socket, std::string_view head, std::string_view body);

    /// Like `recv`, but the bytes go on to another socket. Those that it does not take are appended to
    /// `rest`. `was_reset` is set if that is why.
    ssize_t relay(int from, int to, std::size_t most, Buffer& rest, bool& was_reset);

private:
    /// Returns how many are left in the pipe.
    std::size_t pour(int into, std::size_t count);
    ssize_t lend(int socket, std::string_view bytes);

    std::array<int, 2> pipe_{-1, -1};
    int drain_;  ///< Takes what a socket has left in the pipe.
    bool works_;
    bool widened_ = false;
};

}  // namespace levee::net
