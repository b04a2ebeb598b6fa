#include "origin/call.hpp"

#include <fmt/core.h>

#include "http/parser.hpp"
#include "net/clock.hpp"

namespace levee::origin {
namespace {

constexpr std::size_t head_read_size = 16 * config::KiB;
constexpr std::size_t body_read_size = 64 * config::KiB;
constexpr int max_interim_heads = 100;

/// No other request may follow such a one, even if the origin would let it (RFC 9112, 9.6). The text decides,
/// since the rules that write it know nothing of calls.
bool says_close(std::string_view request) {
    const std::size_t at = request.find("Connection: close");
    return at != std::string_view::npos && at < request.find("\r\n\r\n");
}

}  // namespace

Call::Call(Pool& pool, std::string_view method)
    : pool_(pool),
      patience_(pool.origin().config.timeout),
      head_request_(method == "HEAD"),
      repeatable_(http::is_idempotent(method)) {
    request.reserve(1000);
}

Call::~Call() {
    if (!connection_) return;
    const bool reusable = sent_whole_ && answered_ && response().keep_alive && response().status != 101 &&
                          done() && !has_unread_bytes() && !says_close(request);
    pool_.release(std::move(connection_), reusable);
}

Task<Failure> Call::fetch(net::Loop& loop, std::function<void(const http::Response&)> on_interim) {
    Origin& origin = pool_.origin();
    slot_ = co_await origin.fills.enter(loop, origin.config.queue_timeout);
    if (!slot_) co_return Failure::origin_busy;
    Failure failure = co_await send();
    while (failure == Failure::none && !answered_) {
        failure = co_await read_head();
        if (failure == Failure::none && is_interim() && on_interim) on_interim(response());
    }
    if (failure != Failure::none) co_return failure;
    if (response().status == 101) co_return Failure::origin_bad_response;

    // A body may take any time, so it counts with the streams. One that is here already costs nothing more.
    const http::Framing framing = response().framing;
    const bool arrived = done() || (framing.kind == http::Framing::Kind::length &&
                                    framing.length <= connection_->input.size());
    slot_ = arrived ? nullptr : origin.passed.try_enter();
    co_return arrived || slot_ ? Failure::none : Failure::origin_busy;
}

Task<Failure> Call::fetch_whole(net::Loop& loop, std::string& body, std::size_t limit) {
    Failure failure = co_await fetch(loop);
    while (failure == Failure::none && !done()) {
        const Chunk chunk = co_await read_body();
        failure = body.append(chunk.data).size() > limit ? Failure::origin_bad_response : chunk.failure;
    }
    co_return failure;
}

void Call::write_json_request(std::string_view method, std::string_view path, std::string_view body,
                              std::string_view authorization) {
    request =
        fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n",
                    method, path, pool_.origin().default_host, body.size());
    if (!authorization.empty()) http::append_field(request, "Authorization", authorization);
    request.append("\r\n").append(body);
}

Task<Failure> Call::pass(bool more) {
    slot_ = pool_.origin().passed.try_enter();
    if (!slot_) return Task<Failure>::done(Failure::origin_busy);
    repeatable_ = repeatable_ && !more;
    sent_whole_ = !more;
    return send();
}

Task<Failure> Call::send() {
    if (Stats* stats = pool_.stats()) stats->requests.add();
    sent_at_ = net::wall_clock();
    connection_ = pool_.reuse(repeatable_);
    return connect_and_send();
}

Task<Failure> Call::connect_and_send() {
    if (!connection_) connection_ = co_await pool_.connect();
    if (!connection_) co_return Failure::origin_unreachable;
    // If this fails, the origin may still have said why, so reading decides.
    if (!co_await connection_->stream.write({request}, patience_)) sent_whole_ = false;
    co_return Failure::none;
}

Task<bool> Call::send_body(net::Output output, bool last) {
    excuse_silence({});
    const bool sent = co_await connection_->stream.write(output, patience_);
    sent_whole_ = sent && last;
    co_return sent;
}

Task<Failure> Call::read_head() {
    const Failure failure = co_await read_head_once();
    // The origin may close an idle connection just as a request is sent on it, and some say 408 as they do.
    // Any other failure is its server's.
    const bool dismissed = failure == Failure::none && response().status == 408 && interim_heads_ == 0;
    const bool silent = failure == Failure::origin_closed && !has_unread_bytes() && interim_heads_ == 0;
    const bool raced = (silent || dismissed) && connection_->reused;
    if (failure == Failure::none && !raced) co_return failure;
    if (!raced && !aborted_) pool_.shun(connection_->server);
    if (!repeatable_ || !(raced || (silent && pool_.origin().servers.size() > 1))) co_return failure;
    pool_.release(std::move(connection_), false);
    sent_whole_ = true;
    answered_ = false;
    const Failure unsent = co_await connect_and_send();
    if (unsent != Failure::none) co_return unsent;
    co_return co_await read_head_once();
}

Task<Failure> Call::read_head_once() {
    Connection& connection = *connection_;
    net::Buffer& input = connection.input;
    connection.stream.expire_after(patience_ + excused_);
    std::size_t size = http::head_size(input.text());
    while (size == 0) {
        const std::size_t searched = input.size();
        if (searched > max_head_size ||
            !input.text().starts_with(std::string_view("HTTP/").substr(0, searched))) {
            co_return Failure::origin_bad_response;
        }
        if (!co_await connection.stream.read_next(input, head_read_size)) co_return read_failure();
        size = http::head_size(input.text(), searched);
    }
    connection.head = input.text().substr(0, size);
    input.consume(size);
    if (size > max_head_size ||
        http::parse_response(connection.head, head_request_, connection.response) != http::Flaw::none ||
        (is_interim() && ++interim_heads_ > max_interim_heads)) {
        co_return Failure::origin_bad_response;
    }
    answered_ = !is_interim();
    heard_at_ = net::wall_clock();
    if (Stats* stats = pool_.stats(); stats != nullptr && answered_)
        stats->waits.observe(heard_at_ - sent_at_);
    connection.body.reset(response().framing);
    co_return Failure::none;
}

Task<Call::Chunk> Call::read_body() {
    const std::optional<Chunk> chunk = take_chunk();
    return chunk ? Task<Chunk>::done(*chunk) : wait_for_chunk();
}

/// Nothing if more must arrive first.
std::optional<Call::Chunk> Call::take_chunk() {
    if (done()) return Chunk{};
    const http::BodyDecoder::Step step = connection_->body.decode(connection_->input.bytes());
    connection_->input.consume(step.used);
    if (step.failed) return Chunk{{}, Failure::origin_bad_response};
    if (step.data.empty() && !done()) return std::nullopt;
    return Chunk{step.data};
}

Task<Call::Chunk> Call::wait_for_chunk() {
    Connection& connection = *connection_;
    for (;;) {
        connection.stream.expire_after(patience_ + excused_);
        if (!co_await connection.stream.read(connection.input, body_read_size)) break;
        if (const std::optional<Chunk> chunk = take_chunk()) co_return *chunk;
    }
    sent_whole_ = false;
    if (!connection.stream.error()) connection.body.end_of_input();
    co_return Chunk{{}, done() ? Failure::none : read_failure()};
}

Failure Call::read_failure() const {
    return connection_->stream.timed_out() ? Failure::origin_timeout : Failure::origin_closed;
}

void Call::set_patience(Duration patience) {
    patience_ = patience;
    if (connection_) connection_->stream.expire_after(patience);
}

void Call::excuse_silence(Duration longer) {
    excused_ = longer;
    connection_->stream.expire_after(patience_ + excused_);
}

void Call::abort() {
    aborted_ = true;
    sent_whole_ = repeatable_ = false;
    if (connection_) connection_->stream.reset();
}

}  // namespace levee::origin
