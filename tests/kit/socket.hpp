#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "kit/descriptor.hpp"

namespace kit {

inline constexpr std::size_t unlimited = SIZE_MAX;

/// A blocking loopback connection. One thread may read while another writes.
class Socket {
public:
    explicit Socket(Descriptor fd);
    static Socket connect(std::uint16_t port);

    /// From now on, a read or write that outlasts the kit's patience throws.
    void set_deadlines();

    /// False if the peer has gone.
    bool write(std::string_view bytes);

    /// What has arrived, up to `limit` bytes. Empty once the peer has closed.
    std::string read_some(std::size_t limit = unlimited);
    /// Fewer than `size` bytes only if the peer closed.
    std::string read(std::size_t size);
    /// A line without its CRLF, or nothing if the peer closed first.
    std::optional<std::string> read_line();

    /// Whether the connection ended in a reset instead of a close.
    bool was_reset() const { return was_reset_; }

    void finish_writing();
    /// Ends both directions, which wakes any thread that is blocked on the socket.
    void shut_down();
    void reset_on_close();

private:
    bool fill();

    Descriptor fd_;
    std::string buffer_;
    bool was_reset_ = false;
};

/// A loopback port that stays ours while servers stop and start on it. A bound socket that never listens
/// keeps the kernel from giving the port to a parallel test, yet lets a server with SO_REUSEADDR share it.
class Port {
public:
    Port();
    std::uint16_t number() const { return number_; }
    std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

private:
    Descriptor reservation_;
    std::uint16_t number_;
};

/// Serves each connection on a thread of its own.
class Server {
public:
    /// Must not throw, and must return once its socket ends or it is told to stop.
    using Session = std::function<void(Socket&, const std::stop_token&)>;

    explicit Server(Session session);

    const Port& port() const { return port_; }

    /// Listens again, if it was stopped.
    void start();
    /// Closes every connection and refuses new ones.
    void stop() { acceptor_ = {}; }

private:
    void accept_all(const Descriptor& listener, const std::stop_token& stop) const;

    Session session_;
    Port port_;
    std::jthread acceptor_;
};

}  // namespace kit
