#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "http/message.hpp"
#include "net/tunnel.hpp"
#include "origin/failure.hpp"
#include "origin/pool.hpp"

namespace levee::origin {

/// One request to the origin, and its response. It belongs to the worker that made it.
class Call {
public:
    static constexpr std::size_t max_head_size = 256 * config::KiB;

    struct Chunk {
        std::string_view data;  ///< Until the next read.
        Failure failure = Failure::none;
    };

    Call(Pool& pool, std::string_view method);
    Call(Call&&) noexcept = default;
    ~Call();

    /// The head, and as much of the body as is at hand. Fill it in before `send`.
    std::string request;

    /// Sends a fill, once the origin's limit on fills lets it, and reads up to the final head.
    Task<Failure> fetch(net::Loop& loop, std::function<void(const http::Response&)> on_interim = nullptr);

    /// The same, and then the whole body. One above the limit is a bad response.
    Task<Failure> fetch_whole(net::Loop& loop, std::string& body, std::size_t limit);

    /// Fills in a request of the proxy's own.
    void write_json_request(std::string_view method, std::string_view path, std::string_view body,
                            std::string_view authorization);

    /// Or, sends a passed request. With `more`, the rest of its body follows through `send_body`, while the
    /// response is read.
    Task<Failure> pass(bool more);
    Task<bool> send_body(net::Output output, bool last);

    /// Reads the next head, which may be an interim one.
    Task<Failure> read_head();
    const http::Response& response() const { return connection_->response; }
    bool is_answered() const { return answered_; }
    Time sent_at() const { return sent_at_; }
    Time heard_at() const { return heard_at_; }  ///< When the last head came.
    bool is_interim() const { return response().status < 200 && response().status != 101; }

    /// Gives the response another status, and returns the origin's.
    int restate(int status, std::string_view reason) {
        connection_->response.reason = reason;
        return std::exchange(connection_->response.status, status);
    }

    /// Some of the body: nothing only if that turned out to be its end, or on a failure.
    Task<Chunk> read_body();
    bool done() const { return connection_->body.done(); }
    bool has_unread_bytes() const { return !connection_->input.empty(); }

    /// How long the origin may be silent from now on.
    void set_patience(Duration patience);

    /// Until more of the request is sent, the origin may be silent this much longer: it is not its turn.
    void excuse_silence(Duration longer);

    /// Fails whatever waits on the origin.
    void abort();

    /// For more of the request that has no need of `send_body`, which must still be told of its end.
    net::Stream& stream() { return connection_->stream; }

    /// After a 101.
    net::TunnelEnd tunnel_end() { return {connection_->stream, connection_->input}; }

private:
    Task<Failure> send();
    Task<Failure> connect_and_send();
    Task<Failure> read_head_once();
    std::optional<Chunk> take_chunk();
    Task<Chunk> wait_for_chunk();
    Failure read_failure() const;

    Pool& pool_;
    Gate::Slot slot_;
    std::unique_ptr<Connection> connection_;
    Time sent_at_;
    Time heard_at_;
    Duration patience_;
    Duration excused_{};
    bool head_request_;
    bool repeatable_;
    bool sent_whole_ = true;
    bool answered_ = false;  ///< A final head has been read.
    bool aborted_ = false;
    int interim_heads_ = 0;
};

}  // namespace levee::origin
