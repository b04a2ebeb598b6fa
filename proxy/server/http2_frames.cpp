#include "server/http2_session.hpp"

// What an HTTP/2 session does about each frame. The codec calls all of it.
namespace levee::server {
namespace {

constexpr std::size_t frame_header_size = 9;

/// A head beyond the limit is read to its end and refused with a status, unless it is this many times beyond.
constexpr std::size_t hopeless_head = 4;

/// A few compressed bytes can stand for a large head, so all that are held may come to only so many of those.
constexpr std::size_t max_large_heads = 32;

/// Beyond any head that an origin may send.
constexpr std::size_t max_response_head = config::MiB;

Http2Session& self(void* session) {
    return *static_cast<Http2Session*>(session);
}

std::string_view text(const std::uint8_t* bytes, std::size_t size) {
    return {reinterpret_cast<const char*>(bytes), size};
}

int go_on_if(bool allowed) {
    return allowed ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

bool is_about_message(const nghttp2_frame_hd& frame) {
    return frame.type == NGHTTP2_HEADERS || frame.type == NGHTTP2_DATA;
}

bool ends_stream(const nghttp2_frame_hd& frame) {
    return (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

void Http2Session::make_codec() {
    using Codec = nghttp2_session;
    using Frame = const nghttp2_frame;
    using Bytes = const std::uint8_t*;
    using std::int32_t, std::size_t, std::uint8_t;

    nghttp2_session_callbacks* calls = nullptr;
    nghttp2_session_callbacks_new(&calls);
    nghttp2_session_callbacks_set_on_begin_frame_callback(
        calls, [](Codec*, const nghttp2_frame_hd* frame, void* us) {
            return go_on_if(self(us).begin_frame(*frame));
        });
    nghttp2_session_callbacks_set_on_begin_headers_callback(
        calls, [](Codec*, Frame* frame, void* us) { return go_on_if(self(us).begin_head(*frame)); });
    nghttp2_session_callbacks_set_on_header_callback(
        calls, [](Codec*, Frame*, Bytes name, size_t name_size, Bytes value, size_t size, uint8_t, void* us) {
            return go_on_if(self(us).take_field(text(name, name_size), text(value, size)));
        });
    // Left to itself, current nghttp2 drops a malformed field and lets the request go on without it.
    nghttp2_session_callbacks_set_on_invalid_header_callback(
        calls, [](Codec*, Frame*, Bytes, size_t, Bytes, size_t, uint8_t, void*) -> int {
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        });
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        calls, [](Codec*, uint8_t, int32_t id, Bytes data, size_t size, void* us) {
            self(us).take_data(id, text(data, size));
            return 0;
        });
    nghttp2_session_callbacks_set_on_frame_recv_callback(calls, [](Codec*, Frame* frame, void* us) {
        self(us).end_frame(frame->hd);
        return 0;
    });
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(
        calls, [](Codec*, Frame*, int, void* us) { return go_on_if(self(us).allow_chore()); });
    nghttp2_session_callbacks_set_send_data_callback(
        calls, [](Codec*, nghttp2_frame*, Bytes header, size_t size, nghttp2_data_source* source, void* us) {
            self(us).queue_output(text(header, frame_header_size));
            self(us).queue_output(static_cast<Http2Stream*>(source->ptr)->take_unsent(size));
            return self(us).output_.size() < batch_size ? 0 : NGHTTP2_ERR_PAUSE;
        });
    nghttp2_session_callbacks_set_on_frame_send_callback(calls, [](Codec*, Frame* frame, void* us) {
        self(us).note_sent(frame->hd);
        return 0;
    });
    nghttp2_session_callbacks_set_on_stream_close_callback(calls,
                                                           [](Codec*, int32_t id, std::uint32_t, void* us) {
                                                               self(us).note_closed(id);
                                                               return 0;
                                                           });

    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, max_response_head);

    Codec* made = nullptr;
    nghttp2_session_server_new2(&made, calls, this, options);
    connection_.codec.reset(made);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(calls);
}

bool Http2Session::allow_chore() {
    chores_paid_until_ = std::max(chores_paid_until_, now()) + chore_period;
    return chores_paid_until_ - now() <= max_chores * chore_period;
}

bool Http2Session::begin_frame(const nghttp2_frame_hd& frame) {
    switch (frame.type) {
        case NGHTTP2_HEADERS:
        case NGHTTP2_WINDOW_UPDATE: return true;
        case NGHTTP2_DATA: return frame.length > 0 || ends_stream(frame) || allow_chore();
        default: return allow_chore();
    }
}

bool Http2Session::begin_head(const nghttp2_frame& frame) {
    const std::int32_t id = frame.hd.stream_id;
    head_size_ = 0;
    opening_ = nullptr;
    if (frame.headers.cat != NGHTTP2_HCAT_REQUEST) return true;
    if (streams_.size() >= max_streams || held_heads_ > max_large_heads * connection_.limits.max_head_size) {
        nghttp2_submit_rst_stream(codec(), NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
        return allow_chore();
    }
    if (spare_.empty()) spare_.emplace_back(connection_);
    streams_.splice(streams_.end(), spare_, spare_.begin());
    opening_ = &streams_.back();
    opening_->open(id);
    nghttp2_session_set_stream_user_data(codec(), id, opening_);
    return true;
}

/// Trailers are dropped, as on HTTP/1.
bool Http2Session::take_field(std::string_view name, std::string_view value) {
    head_size_ += name.size() + value.size();
    if (head_size_ > hopeless_head * connection_.limits.max_head_size) return false;
    if (opening_ == nullptr) return true;
    held_heads_ -= opening_->head_size();
    opening_->take_field(name, value);
    held_heads_ += opening_->head_size();
    return true;
}

/// The connection's window opens again at once, so that a stream which is not read holds up no other.
void Http2Session::take_data(std::int32_t id, std::string_view data) {
    nghttp2_session_consume_connection(codec(), data.size());
    if (Http2Stream* stream = find(id)) stream->take_data(data);
}

void Http2Session::end_frame(const nghttp2_frame_hd& frame) {
    if (frame.type == NGHTTP2_PING && (frame.flags & NGHTTP2_FLAG_ACK) != 0 && phase_ == Phase::last_call)
        take_no_more_requests();
    Http2Stream* stream = is_about_message(frame) ? find(frame.stream_id) : nullptr;
    if (stream == nullptr || stream->has_left()) return;
    if (ends_stream(frame)) stream->end_request();
    if (frame.type == NGHTTP2_HEADERS && !stream->has_head() && !stream->answer_now())
        connection_.loop.spawn(answer(*stream));
}

Task<> Http2Session::answer(Http2Stream& stream) {
    co_await stream.answer();
    retire_if_finished(stream);
    connection_.writer.wake();
}

void Http2Session::note_sent(const nghttp2_frame_hd& frame) {
    if (frame.type == NGHTTP2_GOAWAY && phase_ == Phase::last_call)
        nghttp2_submit_ping(codec(), NGHTTP2_FLAG_NONE, nullptr);
    if (!is_about_message(frame)) return;
    if (ends_stream(frame)) chores_paid_until_ -= chore_period;
    if (Http2Stream* stream = find(frame.stream_id)) stream->note_sent(frame);
}

void Http2Session::note_closed(std::int32_t id) {
    Http2Stream* stream = find(id);
    if (stream == nullptr) return;
    stream->note_closed();
    retire_if_finished(*stream);
}

void Http2Session::retire_if_finished(const Http2Stream& stream) {
    if (!stream.is_finished()) return;
    if (opening_ == &stream) opening_ = nullptr;
    last_request_ = now();
    held_heads_ -= stream.head_size();
    // Streams mostly end in the order in which they began.
    const auto place = std::ranges::find(streams_, &stream, [](const Http2Stream& each) { return &each; });
    if (stream.is_reusable()) {
        spare_.splice(spare_.begin(), streams_, place);
    } else {
        streams_.erase(place);
    }
}

Http2Stream* Http2Session::find(std::int32_t id) const {
    return static_cast<Http2Stream*>(nghttp2_session_get_stream_user_data(codec(), id));
}

}  // namespace levee::server
