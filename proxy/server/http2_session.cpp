#include "server/http2_session.hpp"

#include <array>

namespace levee::server {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t head_read_size = 4 * config::KiB;
constexpr std::size_t body_read_size = 64 * config::KiB;

/// Each stream's own window bounds what it holds, so this one need never be the reason to wait.
constexpr std::int32_t connection_window = 16 * config::MiB;

/// How often a connection in use has its deadlines checked.
constexpr Duration tick = 500ms;

/// How long a client has to show that it has seen the first GOAWAY.
constexpr Duration last_call = 5s;

}  // namespace

Http2Session::Http2Session(net::Loop& loop, net::Stream stream, policy::Peer peer, Handler& handler,
                           const config::Clients& limits)
    : socket_(std::move(stream)), connection_{loop, handler, limits, std::move(peer)} {
    make_codec();
    const std::array<nghttp2_settings_entry, 1> settings{
        {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, max_streams}}};
    nghttp2_submit_settings(codec(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(codec(), NGHTTP2_FLAG_NONE, 0, connection_window);
}

Task<> Http2Session::run() {
    socket_.never_expire();
    Task<> writing = write();
    writing.start();
    co_await read();

    phase_ = Phase::over;
    socket_.close();
    connection_.writer.wake();
    co_await writing;

    for (Http2Stream& stream : streams_) stream.note_closed();
    streams_.remove_if([](const Http2Stream& stream) { return stream.is_finished(); });
    while (!streams_.empty()) co_await connection_.writer.wait(net::Signal::forever);
}

Task<> Http2Session::read() {
    net::Buffer input;
    for (;;) {
        const bool arrived =
            co_await socket_.read_next(input, connection_.wide_windows > 0 ? body_read_size : head_read_size);
        if (arrived) {
            receive(input.text());
            input = {};
        } else if (socket_.timed_out() && phase_ != Phase::over) {
            // That deadline was the writer's, who decides whether the client is still alive.
            co_await connection_.loop.yield();
        } else {
            co_return;
        }
    }
}

void Http2Session::receive(std::string_view bytes) {
    if (phase_ >= Phase::failed) return;
    const ssize_t result =
        nghttp2_session_mem_recv(codec(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    if (result < 0)
        fail(result == NGHTTP2_ERR_BAD_CLIENT_MAGIC ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_ENHANCE_YOUR_CALM);
    if (writing_) return;
    if (!try_flush() || resting_ || nghttp2_session_want_read(codec()) == 0) connection_.writer.wake();
}

void Http2Session::gather_output() {
    while (output_.size() < batch_size) {
        const std::uint8_t* bytes = nullptr;
        const ssize_t size = nghttp2_session_mem_send(codec(), &bytes);
        if (size <= 0) return;
        queue_output({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)});
    }
}

void Http2Session::queue_output(std::string_view bytes) {
    if (output_.empty()) output_.space(2 * batch_size);
    output_.append(bytes);
}

/// Sends one batch without waiting. Whether that was all.
bool Http2Session::try_flush() {
    gather_output();
    const bool is_all = output_.size() < batch_size;
    net::Output output{output_.text()};
    const bool sent = socket_.try_write(output);
    output_.consume(output_.size() - output.size());
    output_.release();
    return sent && is_all && output_.empty() && !socket_.has_unsent();
}

Task<> Http2Session::write() {
    while (phase_ != Phase::over) {
        const Duration pause = keep_deadlines();
        if (!try_flush()) {
            writing_ = true;
            const bool sent = co_await socket_.write({output_.text()}, connection_.limits.timeout);
            writing_ = false;
            if (!sent) break;
            connection_.last_progress = now();
            output_ = {};
            socket_.never_expire();
            // A fast download must leave the loop to others too.
            co_await connection_.loop.yield();
        } else if (nghttp2_session_want_read(codec()) != 0 || nghttp2_session_want_write(codec()) != 0) {
            co_await connection_.writer.wait(pause);
        } else {
            phase_ = Phase::over;
            socket_.finish_writing();
            socket_.expire_after(linger);
            co_return;
        }
    }
    phase_ = Phase::over;
    socket_.close();
}

/// Returns how long that will do for.
Duration Http2Session::keep_deadlines() {
    if (phase_ == Phase::last_call && now() > last_call_ends_) take_no_more_requests();
    for (Http2Stream& stream : streams_) {
        if (!stream.is_overdue()) continue;
        // Nothing else can arrive in the middle of a head.
        if (!stream.has_head()) fail(NGHTTP2_PROTOCOL_ERROR);
        stream.reset(NGHTTP2_CANCEL);
    }

    const Duration idle_for = streams_.empty() ? now() - last_request_ : 0ms;
    if (idle_for > connection_.limits.idle_timeout) wind_down();
    resting_ = phase_ == Phase::open && idle_for >= tick;
    if (!resting_) return tick;
    spare_.clear();
    return connection_.limits.idle_timeout - idle_for;
}

/// The first GOAWAY refuses nothing. A PING follows it, and whatever the client sent before it knew arrives
/// ahead of the answer to that (RFC 9113, 6.8).
void Http2Session::wind_down() {
    if (phase_ != Phase::open) return;
    phase_ = Phase::last_call;
    last_call_ends_ = now() + last_call;
    nghttp2_submit_shutdown_notice(codec());
    connection_.writer.wake();
}

void Http2Session::take_no_more_requests() {
    phase_ = Phase::closing;
    nghttp2_submit_goaway(codec(), NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(codec()),
                          NGHTTP2_NO_ERROR, nullptr, 0);
}

void Http2Session::fail(std::uint32_t error) {
    phase_ = Phase::failed;
    nghttp2_session_terminate_session(codec(), error);
}

}  // namespace levee::server
