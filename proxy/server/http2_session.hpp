#pragma once

#include <list>
#include <string>

#include "net/stream.hpp"
#include "server/http2_stream.hpp"
#include "server/session.hpp"

namespace levee::server {

/// One client's HTTP/2 connection. Its reader feeds the codec and sends what that answers at once; its writer
/// sends the rest and keeps the deadlines. Each request that has to wait is a task of its own.
class Http2Session final : public Session {
public:
    /// A stream that was reset counts until its handler has ended.
    static constexpr std::uint32_t max_streams = 128;

    Http2Session(net::Loop& loop, net::Stream stream, policy::Peer peer, Handler& handler,
                 const config::Clients& limits);

    Task<> run() override;
    void wind_down() override;

private:
    enum class Phase : std::uint8_t { open, last_call, closing, failed, over };
    using Streams = std::list<Http2Stream>;

    /// Responses leave together, up to about this size.
    static constexpr std::size_t batch_size = 64 * config::KiB;

    /// Frames that cost work and serve no request (resets, refused or malformed requests, PING, SETTINGS,
    /// PRIORITY, CONTINUATION, empty DATA): so many at once, and one more for each `chore_period` and each
    /// response.
    static constexpr int max_chores = 1000;
    static constexpr Duration chore_period{10};

    // http2_session.cpp: the socket and the clock.
    Task<> read();
    Task<> write();
    void receive(std::string_view bytes);
    void gather_output();
    void queue_output(std::string_view bytes);
    bool try_flush();
    Duration keep_deadlines();
    void take_no_more_requests();
    void fail(std::uint32_t error);

    // http2_frames.cpp: what the codec reports. Those that return false end the connection.
    void make_codec();
    bool begin_frame(const nghttp2_frame_hd& frame);
    bool begin_head(const nghttp2_frame& frame);
    bool take_field(std::string_view name, std::string_view value);
    void take_data(std::int32_t id, std::string_view data);
    void end_frame(const nghttp2_frame_hd& frame);
    void note_sent(const nghttp2_frame_hd& frame);
    void note_closed(std::int32_t id);
    bool allow_chore();
    Task<> answer(Http2Stream& stream);
    void retire_if_finished(const Http2Stream& stream);
    Http2Stream* find(std::int32_t id) const;

    nghttp2_session* codec() const { return connection_.codec.get(); }
    Duration now() const { return connection_.loop.uptime(); }

    net::Stream socket_;
    Http2Connection connection_;
    Streams streams_;
    Http2Stream* opening_ = nullptr;  ///< The one that takes the fields which are arriving.
    Streams spare_;                   ///< So that a hit allocates only in the codec.

    net::Buffer output_;
    bool writing_ = false;
    bool resting_ = false;

    Phase phase_ = Phase::open;
    Duration last_request_ = now();
    Duration last_call_ends_{};
    Duration chores_paid_until_{};
    std::size_t head_size_ = 0;   ///< Of the fields that are arriving, decompressed.
    std::size_t held_heads_ = 0;  ///< The sizes of all the streams' heads.
};

}  // namespace levee::server
