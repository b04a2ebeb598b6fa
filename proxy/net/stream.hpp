#pragma once

#include <coroutine>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "config/config.hpp"
#include "net/buffer.hpp"
#include "net/loop.hpp"

namespace levee::net {

/// Bytes that leave in one system call.
struct Output {
    std::string_view first;
    std::string_view second;
    std::string_view third;

    /// `second` lies on pages that are never written again, so the kernel may keep them and spare the copy.
    bool lendable = false;

    std::size_t size() const { return first.size() + second.size() + third.size(); }
    void consume(std::size_t count);
};

class Stream;
class Tls;

/// Lets a read hand bytes straight to another stream, where neither has TLS, and spare two copies.
struct Shortcut {
    Stream* to = nullptr;     ///< It must have nothing else to send first.
    std::uint64_t most = 0;   ///< No more may go there.
    std::uint64_t taken = 0;  ///< So many did, and the buffer has those that follow.
};

/// A connection, by TCP or a Unix socket, with or without TLS. It has one deadline, and when that passes,
/// whatever waits on it fails. One task may read while another writes; it must outlive both.
class Stream {
public:
    explicit Stream(Loop& loop);
    Stream(Stream&&) noexcept;
    ~Stream();

    Task<bool> connect(config::IpAddress address, std::uint16_t port, Duration timeout);

    Task<bool> connect(std::string path, Duration timeout);

    /// Shakes hands, as the client or the server that `tls` was made for. `early` has been read already.
    Task<bool> secure(std::unique_ptr<Tls> tls, std::string_view early, Duration timeout);

    /// What ALPN agreed on, if anything.
    std::string_view protocol() const;

    void expire_after(Duration timeout);
    void never_expire();

    /// Appends what has arrived, with room for at least `wanted` bytes. False at the end, and on an error.
    /// While it waits, an empty buffer has no storage.
    auto read(Buffer& buffer, std::size_t wanted) {
        return Reading{socket_.get(), &buffer, wanted, Expected::soon};
    }

    /// The same, where more is expected rather than the end. It saves a system call, but an end of the
    /// stream that came with the last bytes may be seen a sweep late.
    auto read_next(Buffer& buffer, std::size_t wanted, Shortcut* shortcut = nullptr) {
        return Reading{socket_.get(), &buffer, wanted, Expected::later, shortcut};
    }

    /// Sends what the kernel takes at once, and drops that from `output`. False on an error.
    bool try_write(Output& output);

    /// Whether TLS has taken bytes that the kernel has not. `write` sends those too.
    bool has_unsent() const;

    /// Sends it all, and begins at once. Each wait for the peer moves the deadline to `patience` from then.
    Task<bool> write(Output output, Duration patience);

    /// Why the last operation failed: `timed_out`, a system error, or none if the peer just closed.
    std::error_code error() const;
    bool timed_out() const { return error() == std::errc::timed_out; }
    std::string why() const;

    /// Whether an idle connection is still open, with nothing to read.
    bool is_quiet() const;
    bool peer_has_closed() const;

    /// Fails what is waiting, and leaves the connection open.
    void interrupt();

    /// Lets the last of what is written from now on wait for `finish_writing`, and share its packet.
    void prepare_to_finish();
    void finish_writing();
    bool is_secure() const;
    void close();

    /// Closes so that the peer sees an error, not an end.
    void reset();

    struct Socket;
    Socket& socket() { return *socket_; }

private:
    enum class Expected : bool { soon, later };

    struct Reading {
        Socket* socket;
        Buffer* buffer;
        std::size_t wanted;
        Expected expected;
        Shortcut* shortcut = nullptr;
        std::coroutine_handle<> task;
        bool succeeded = false;

        bool await_ready();
        void await_suspend(std::coroutine_handle<> waiting);
        bool await_resume() const { return succeeded; }

        /// A handshake reads what TLS sends as it is.
        bool is_secured() const;

        /// Whether that has ended the read.
        bool decrypt();
    };

    bool try_write_secured(Output& output);
    std::size_t unsent_with(const Output& output) const;
    Task<bool> write_rest(Output output, Duration patience);

    std::unique_ptr<Socket> socket_;
};

}  // namespace levee::net
