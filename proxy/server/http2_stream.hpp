#pragma once

#include <optional>
#include <string>

#include "cache/client.hpp"
#include "net/signal.hpp"
#include "server/handler.hpp"
#include "server/http2_heads.hpp"

namespace levee::server {

/// What the streams of one connection share.
struct Http2Connection {
    net::Loop& loop;
    Handler& handler;
    const config::Clients& limits;
    const policy::Peer peer;
    net::Signal writer{loop};  ///< Only the session's writer takes frames out of the codec.
    std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> codec{nullptr, nghttp2_session_del};
    int wide_windows = 0;
    Duration last_progress{};  ///< When the client last took some of any body.
};

/// One request on an HTTP/2 connection, and its response.
class Http2Stream final : public cache::Client {
public:
    explicit Http2Stream(Http2Connection& connection);
    ~Http2Stream();

    // What the session tells it.
    void open(std::int32_t id);
    void take_field(std::string_view name, std::string_view value) { request_head_.add(name, value); }
    void take_data(std::string_view data);
    void end_request();
    void note_sent(const nghttp2_frame_hd& frame);
    void note_closed();

    /// For a head that is whole. False if it takes `answer`.
    bool answer_now();
    Task<> answer();

    /// Cuts off the bytes that it has promised the codec.
    std::string_view take_unsent(std::size_t count);

    /// Gives up on the response.
    void reset(std::uint32_t error);

    /// Whether the client has kept it waiting too long: for the rest of the head, or for room to respond.
    bool is_overdue() const;
    bool has_head() const { return state_.has_head; }
    std::size_t head_size() const { return request_head_.size(); }

    /// Whether neither the codec nor a handler has any more use for it.
    bool is_finished() const { return state_.closed && !state_.answering; }

    /// Whether `open` may be called again, with little memory held meanwhile.
    bool is_reusable() const { return !sent_ && head_size() <= 4 * config::KiB; }

    std::string& new_head() override;
    void respond(int status, std::string_view body, const store::Entry* owner) override;
    bool begin(int status, std::optional<std::uint64_t> length) override;
    Task<bool> send(std::string_view data, bool last, const store::Entry* owner) override;
    Task<> inform() override;
    Task<> switch_protocols(std::string_view protocol, net::TunnelEnd origin, Duration silence) override;
    Task<Upload> read_body(net::Stream* onward) override;
    void stop_reading() override;
    bool has_left() const override { return state_.gone; }

private:
    struct State {
        std::int32_t id = 0;
        Duration due = Duration::max();
        bool has_head = false;
        bool answering = false;
        bool gone = false;  ///< Nothing more can be sent: it is closed, or about to be.
        bool closed = false;

        std::uint64_t body_size = 0;
        bool request_ended = false;
        bool reading = false;
        bool reading_stopped = false;
        bool has_wide_window = false;

        int queued_heads = 0;
        std::string_view unsent;
        store::EntryRef unsent_owner;
        bool response_begun = false;
        bool response_ended = false;
    };

    nghttp2_session* codec() const { return connection_.codec.get(); }
    void queue(std::string_view data, bool last);
    void queue_interim(std::string_view head);
    ssize_t offer(std::size_t room, std::uint32_t& flags) const;
    bool is_flushed() const { return state_.queued_heads == 0 && state_.unsent.empty(); }
    void renew_deadline();
    Task<bool> flush();
    void invite_body();
    void leave();

    Http2Connection& connection_;
    State state_;
    Http2RequestHead request_head_;
    policy::Inquiry inquiry_;
    std::string received_;
    std::string being_read_;
    std::string head_;
    std::string copied_body_;

    // Only a request that waits has these.
    std::optional<net::Signal> sent_;
    std::optional<net::Signal> arrived_;
};

}  // namespace levee::server
