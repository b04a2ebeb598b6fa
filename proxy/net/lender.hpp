#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include <sys/types.h>

namespace levee::net {

/// Sends bytes without copying them: their pages go through a pipe to the socket, which refers to them until
/// the peer has them. They may be given back to the kernel meanwhile, but never overwritten.
class Lender {
public:
    /// This thread's, unless so few bytes are cheaper to copy or the system has refused to lend.
    static Lender* for_bytes(std::size_t size);

    Lender();
    Lender(const Lender&) = delete;
    ~Lender();

    /// Like `send` on a socket that does not block. `head` is copied.
    ssize_t send(int socket, std::string_view head, std::string_view body);

private:
    ssize_t lend(int socket, std::string_view bytes);

    std::array<int, 2> pipe_{-1, -1};
    int drain_;  ///< Takes what a socket has left in the pipe.
    bool works_;
};

}  // namespace levee::net
