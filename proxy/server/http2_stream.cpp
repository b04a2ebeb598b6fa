#include "server/http2_stream.hpp"

#include "server/session.hpp"

namespace levee::server {
namespace {

using http::Flaw;

/// Up to this size, copying a body is cheaper than a reference, which all workers would share.
constexpr std::size_t copied_body = 4 * config::KiB;

/// The usual window of 64 KiB bounds what a stream holds, but makes a distant upload crawl. A few of those
/// that are being read get more.
constexpr std::int32_t wide_window = config::MiB;
constexpr int max_wide_windows = 4;

void wake(const std::optional<net::Signal>& signal) {
    if (signal) signal->wake();
}

}  // namespace

Http2Stream::Http2Stream(Http2Connection& connection)
    : connection_(connection), request_head_(connection.limits) {
    inquiry_.peer = connection.peer;
}

Http2Stream::~Http2Stream() {
    if (state_.has_wide_window) --connection_.wide_windows;
}

void Http2Stream::open(std::int32_t id) {
    state_ = {.id = id, .due = connection_.loop.uptime() + connection_.limits.head_timeout};
    request_head_.clear();
}

bool Http2Stream::answer_now() {
    state_.has_head = true;
    state_.due = Duration::max();
    const Flaw flaw = request_head_.parse(!state_.request_ended, inquiry_.request);
    if (flaw == Flaw::none) return connection_.handler.answer_now(inquiry_, *this);
    connection_.handler.refuse(flaw, *this);
    return true;
}

Task<> Http2Stream::answer() {
    sent_.emplace(connection_.loop);
    arrived_.emplace(connection_.loop);
    state_.answering = true;
    co_await connection_.handler.answer(inquiry_, *this);
    state_.answering = false;
    if (!state_.response_ended) reset(NGHTTP2_INTERNAL_ERROR);
}

void Http2Stream::reset(std::uint32_t error) {
    if (state_.gone) return;
    nghttp2_submit_rst_stream(codec(), NGHTTP2_FLAG_NONE, state_.id, error);
    connection_.writer.wake();
    leave();
}

bool Http2Stream::is_overdue() const {
    const Duration now = connection_.loop.uptime();
    if (now <= state_.due) return false;
    // With its window open it only waits its turn, behind other streams or a slow link.
    return !state_.has_head || nghttp2_session_get_stream_remote_window_size(codec(), state_.id) <= 0 ||
           now - connection_.last_progress > connection_.limits.timeout;
}

void Http2Stream::note_closed() {
    state_.closed = true;
    state_.unsent_owner.reset();
    leave();
}

void Http2Stream::leave() {
    state_.gone = true;
    state_.due = Duration::max();
    wake(sent_);
    wake(arrived_);
}

std::string& Http2Stream::new_head() {
    head_.clear();
    return head_;
}

bool Http2Stream::begin(int status, std::optional<std::uint64_t> length) {
    if (http::allows_body(status) && length) http::append_content_length(head_, *length);
    return http::allows_body(status) && !inquiry_.is_head();
}

void Http2Stream::respond(int status, std::string_view body, const store::Entry* owner) {
    if (!begin(status, body.size())) {
        body = {};
    } else if (body.size() <= copied_body || owner == nullptr) {
        body = copied_body_.assign(body);
    } else {
        state_.unsent_owner = owner;
    }
    queue(body, true);
    if (state_.answering) connection_.writer.wake();
}

Task<bool> Http2Stream::send(std::string_view data, bool last, const store::Entry* /*owner*/) {
    queue(data, last);
    return flush();
}

Task<> Http2Stream::inform() {
    queue_interim(head_);
    co_await flush();
}

/// No request here can ask for an upgrade.
Task<> Http2Stream::switch_protocols(std::string_view, net::TunnelEnd, Duration) {
    reset(NGHTTP2_HTTP_1_1_REQUIRED);
    co_return;
}

void Http2Stream::queue(std::string_view data, bool last) {
    if (state_.gone) return;
    state_.unsent = data;
    state_.response_ended = last;
    if (std::exchange(state_.response_begun, true)) {
        nghttp2_session_resume_data(codec(), state_.id);
    } else {
        const nghttp2_data_provider body{
            {.ptr = this},
            [](nghttp2_session*, std::int32_t, std::uint8_t*, std::size_t room, std::uint32_t* flags,
               nghttp2_data_source* source,
               void*) { return static_cast<Http2Stream*>(source->ptr)->offer(room, *flags); }};
        const auto fields = http2_fields(head_);
        nghttp2_submit_response(codec(), state_.id, fields.data(), fields.size(),
                                last && data.empty() ? nullptr : &body);
        ++state_.queued_heads;
    }
    renew_deadline();
}

void Http2Stream::queue_interim(std::string_view head) {
    if (state_.gone) return;
    const auto fields = http2_fields(head);
    nghttp2_submit_headers(codec(), NGHTTP2_FLAG_NONE, state_.id, nullptr, fields.data(), fields.size(),
                           nullptr);
    ++state_.queued_heads;
    renew_deadline();
}

/// How much the next DATA frame holds.
ssize_t Http2Stream::offer(std::size_t room, std::uint32_t& flags) const {
    if (state_.gone || (state_.unsent.empty() && !state_.response_ended)) return NGHTTP2_ERR_DEFERRED;
    flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (state_.response_ended && state_.unsent.size() <= room) flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(std::min(room, state_.unsent.size()));
}

std::string_view Http2Stream::take_unsent(std::size_t count) {
    const std::string_view taken = state_.unsent.substr(0, count);
    state_.unsent.remove_prefix(count);
    return taken;
}

void Http2Stream::note_sent(const nghttp2_frame_hd& frame) {
    if (frame.type == NGHTTP2_HEADERS) --state_.queued_heads;
    if (frame.type == NGHTTP2_DATA) connection_.last_progress = connection_.loop.uptime();
    renew_deadline();
    if (is_flushed()) wake(sent_);
    // The rest of the request is of no use now (RFC 9113, 8.1).
    if ((frame.flags & NGHTTP2_FLAG_END_STREAM) != 0 && !state_.request_ended) reset(NGHTTP2_NO_ERROR);
}

void Http2Stream::renew_deadline() {
    const bool waits = !is_flushed() || state_.response_ended;
    state_.due = waits ? connection_.loop.uptime() + connection_.limits.timeout : Duration::max();
}

/// The session resets a stream that is overdue, which ends this wait.
Task<bool> Http2Stream::flush() {
    connection_.writer.wake();
    if (state_.gone) co_return false;
    while (!is_flushed() && !state_.gone) co_await sent_->wait(net::Signal::forever);
    co_return is_flushed();
}

void Http2Stream::take_data(std::string_view data) {
    if (!state_.answering || data.empty()) return;
    received_ += data;
    state_.body_size += data.size();
    wake(arrived_);
}

void Http2Stream::end_request() {
    state_.request_ended = true;
    wake(arrived_);
}

void Http2Stream::invite_body() {
    if (inquiry_.request.expects_continue && !state_.response_begun && received_.empty())
        queue_interim("HTTP/1.1 100 Continue\r\n");
    if (connection_.wide_windows == max_wide_windows) return;
    ++connection_.wide_windows;
    state_.has_wide_window = true;
    nghttp2_session_set_local_window_size(codec(), NGHTTP2_FLAG_NONE, state_.id, wide_window);
}

Task<cache::Client::Upload> Http2Stream::read_body(net::Stream* /*onward*/) {
    if (!state_.request_ended && !state_.gone) {
        if (!std::exchange(state_.reading, true)) invite_body();
        // The client may send more only as the last piece is done with, so the window bounds both buffers.
        nghttp2_session_consume_stream(codec(), state_.id, being_read_.size());
        connection_.writer.wake();
    }
    while (received_.empty() && !state_.request_ended) {
        if (state_.gone || state_.reading_stopped) co_return Upload{.flaw = Flaw::body_cut_short};
        if (!co_await arrived_->wait(connection_.limits.timeout)) co_return Upload{.flaw = Flaw::too_slow};
    }
    if (is_too_large(state_.body_size, connection_.limits)) co_return Upload{.flaw = Flaw::body_too_large};
    being_read_.swap(received_);
    received_.clear();
    co_return Upload{being_read_, state_.request_ended};
}

void Http2Stream::stop_reading() {
    state_.reading_stopped = true;
    wake(arrived_);
}

}  // namespace levee::server
