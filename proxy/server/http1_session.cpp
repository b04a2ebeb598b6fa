#include "server/http1_session.hpp"

#include "http/parser.hpp"

namespace levee::server {
namespace {

using namespace std::chrono_literals;
using config::KiB;
using http::Flaw;
using Kind = http::Framing::Kind;

constexpr std::size_t head_read_size = 8 * KiB;
constexpr std::size_t body_read_size = 64 * KiB;

/// Up to this size, copying a body behind its head is cheaper than a gathering write.
constexpr std::size_t copied_body = 4 * KiB;

/// Responses to pipelined requests leave together, up to about this size.
constexpr std::size_t batch_size = 32 * KiB;

/// A request may be on its way to an idle connection when the proxy begins to drain.
constexpr Duration last_call = 100ms;

/// Nobody waits between beginning a head and queueing it, so all of a thread's sessions can use one.
thread_local std::string head;

}  // namespace

Http1Session::Http1Session(net::Stream stream, net::Buffer input, const policy::Peer& peer, Handler& handler,
                           const config::Clients& limits)
    : stream_(std::move(stream)), peer_(peer), handler_(handler), limits_(limits), input_(std::move(input)) {}

Task<> Http1Session::run() {
    std::size_t size = 0;
    while (keep_alive_ && !failed_) {
        while (input_.text().starts_with("\r\n")) input_.consume(2);
        size = input_.empty() ? 0 : http::head_size(input_.text(), std::min(searched_, input_.size()));
        const bool full = !unsent_body_.empty() || output_.size() > batch_size;
        if ((size == 0 || full) && !try_flush() && !co_await flush()) break;

        if (const Flaw flaw = size == 0 ? check_size(input_.size()) : take_head(size); flaw != Flaw::none) {
            refuse(flaw);
        } else if (size == 0) {
            await_head();
            if (co_await stream_.read_next(input_, head_read_size)) continue;
            if (!stream_.timed_out()) co_return;
            if (input_.empty()) co_return stream_.finish_writing();
            refuse(Flaw::too_slow);
        } else if (!handler_.answer_now(*inquiry_, *this)) {
            // Earlier responses do not wait for this one.
            if (!try_flush() && !co_await flush()) break;
            stream_.never_expire();
            co_await handler_.answer(*inquiry_, *this);
            failed_ = failed_ || response_ != Response::ended;
        }
    }
    co_await close();
}

/// The deadline for a head runs from its first byte, however the rest trickles in.
void Http1Session::await_head() {
    inquiry_.reset();
    if (input_.empty()) {
        if (!std::exchange(idle_, true))
            stream_.expire_after(winding_down_ ? last_call : limits_.idle_timeout);
    } else if (searched_ == 0) {
        idle_ = false;
        stream_.expire_after(limits_.head_timeout);
    }
    searched_ = input_.size();
}

Flaw Http1Session::check_size(std::size_t head_size) const {
    constexpr std::size_t method_and_version = 32;
    if (head_size > limits_.max_target_size + method_and_version &&
        input_.text().substr(0, limits_.max_target_size + method_and_version).find('\n') ==
            std::string_view::npos) {
        return Flaw::target_too_long;
    }
    if (head_size > limits_.max_head_size) return Flaw::head_too_large;
    // Such as a TLS handshake, which would otherwise wait for its deadline.
    return head_size > 0 && input_.text()[0] != '\r' && !http::is_token(input_.text().substr(0, 1))
               ? Flaw::bad_start_line
               : Flaw::none;
}

http::Request& Http1Session::next_request() {
    if (!inquiry_) inquiry_ = borrow_inquiry(peer_);
    return inquiry_->request;
}

Flaw Http1Session::take_head(std::size_t size) {
    http::Request& request = next_request();
    idle_ = false;
    searched_ = 0;
    response_ = Response::none;
    if (const Flaw flaw = check_size(size); flaw != Flaw::none) return flaw;
    if (const Flaw flaw = read_request(input_.text().substr(0, size), limits_, request); flaw != Flaw::none)
        return flaw;

    // Reading a body reuses the buffer that the head's views are in.
    if (request.framing.has_body()) request.own();
    input_.consume(size);
    body_.reset(request.framing);
    body_read_ = 0;
    continue_owed_ = request.expects_continue && !request.http10;
    return Flaw::none;
}

void Http1Session::refuse(Flaw flaw) {
    next_request() = {.method = input_.text().starts_with("HEAD ") ? "HEAD" : "GET", .keep_alive = false};
    refused_ = true;
    handler_.refuse(flaw, *this);
}

void Http1Session::wind_down() {
    winding_down_ = true;
    if (idle_) stream_.expire_after(last_call);
}

std::string& Http1Session::new_head() {
    head.clear();
    return head;
}

void Http1Session::queue_head() {
    head += "\r\n";
    output_.space(head.size() + copied_body);
    output_.append(head);
}

/// Whether it was copied. If not, it must last until it is flushed.
bool Http1Session::queue_body(std::string_view body, const store::Entry* owner) {
    if (body.size() <= copied_body) {
        output_.append(body);
        return true;
    }
    unsent_body_ = body;
    unsent_is_lendable_ = owner != nullptr && owner->is_lendable();
    return false;
}

net::Output Http1Session::unsent(std::string_view ending) const {
    return {output_.text(), unsent_body_, ending, unsent_is_lendable_};
}

bool Http1Session::begin(int status, std::optional<std::uint64_t> length) {
    const http::Request& request = inquiry_->request;
    const bool has_body = http::allows_body(status) && request.method != "HEAD";
    framing_ = Kind::none;
    if (http::allows_body(status) && length) {
        framing_ = Kind::length;
        http::append_content_length(head, *length);
    } else if (has_body && !request.http10) {
        framing_ = Kind::chunked;
        head += "Transfer-Encoding: chunked\r\n";
    } else if (has_body) {
        framing_ = Kind::until_close;
    }

    // After a body that was not read to its end, there is no telling where the next request begins.
    keep_alive_ = request.keep_alive && !winding_down_ && body_.done() && framing_ != Kind::until_close;
    if (!keep_alive_) {
        head += "Connection: close\r\n";
    } else if (request.http10) {
        head += "Connection: keep-alive\r\n";
    }
    queue_head();
    response_ = Response::begun;
    return has_body;
}

void Http1Session::respond(int status, std::string_view body, const store::Entry* owner) {
    const bool has_body = begin(status, body.size());
    response_ = Response::ended;
    if (!has_body) return;
    if (owner == nullptr) return output_.append(body);
    // Only a body that the kernel does not take at once needs a reference, which all workers would share.
    if (!queue_body(body, owner) && !try_flush()) unsent_owner_ = owner;
}

/// Whether everything has left.
bool Http1Session::try_flush() {
    net::Output output = unsent();
    if (output.size() == 0) return !stream_.has_unsent();
    failed_ = failed_ || !stream_.try_write(output);
    output_.consume(output_.size() - output.first.size());
    output_.release();
    unsent_body_ = output.second;
    if (output.size() == 0) unsent_owner_.reset();
    return output.size() == 0 && !stream_.has_unsent();
}

Task<bool> Http1Session::flush(std::string_view ending) {
    const net::Output output = unsent(ending);
    if (!failed_) failed_ = !co_await stream_.write(output, limits_.timeout);
    output_ = {};
    unsent_body_ = {};
    unsent_owner_.reset();
    co_return !failed_;
}

Task<bool> Http1Session::send(std::string_view data, bool last, const store::Entry* owner) {
    std::string_view ending;
    if (framing_ == Kind::chunked && !data.empty()) {
        http::append_chunk_line(new_head(), data.size());
        output_.append(head);
        ending = last ? "\r\n0\r\n\r\n" : "\r\n";
    } else if (framing_ == Kind::chunked && last) {
        ending = "0\r\n\r\n";
    }
    if (last) response_ = Response::ended;
    if (!queue_body(data, owner)) return flush(ending);
    output_.append(ending);
    return try_flush() ? Task<bool>::done(!failed_) : flush();
}

Task<> Http1Session::inform() {
    if (inquiry_->request.http10) co_return;
    queue_head();
    co_await flush();
}

Task<> Http1Session::switch_protocols(std::string_view protocol, net::TunnelEnd origin, Duration silence) {
    head += "Connection: Upgrade\r\n";
    http::append_field(head, "Upgrade", protocol);
    queue_head();
    response_ = Response::ended;
    keep_alive_ = inquiry_->request.keep_alive = false;
    const net::TunnelEnd client{stream_, input_};
    if (co_await flush()) co_await net::tunnel(client, origin, silence);
}

Task<cache::Client::Upload> Http1Session::read_body(net::Stream* onward) {
    if (std::exchange(continue_owed_, false) && response_ == Response::none && input_.empty()) {
        http::append_status_line(new_head(), 100);
        // It does not wait: the response may begin meanwhile, and only one task can be sending.
        queue_head();
        try_flush();
    }
    Flaw flaw = Flaw::none;
    while (flaw == Flaw::none) {
        const http::BodyDecoder::Step step = body_.decode(input_.bytes());
        input_.consume(step.used);
        body_read_ += step.data.size();
        if (step.failed) {
            flaw = Flaw::bad_chunk;
        } else if (is_too_large(body_read_, limits_)) {
            flaw = Flaw::body_too_large;
        } else if (!step.data.empty() || body_.done()) {
            co_return Upload{step.data, body_.done()};
        } else if (refused_) {
            flaw = Flaw::body_cut_short;
        } else {
            stream_.expire_after(limits_.timeout);
            net::Shortcut shortcut{onward, body_.known_rest()};
            const bool arrived = co_await stream_.read_next(input_, body_read_size, &shortcut);
            if (!arrived) flaw = stream_.timed_out() ? Flaw::too_slow : Flaw::body_cut_short;
            body_.skip(shortcut.taken);
            body_read_ += shortcut.taken;
            // The caller renews the origin's deadline.
            if (shortcut.taken > 0 && input_.empty()) co_return Upload{.last = body_.done()};
        }
    }
    refused_ = true;
    inquiry_->request.keep_alive = false;
    co_return Upload{.flaw = flaw};
}

void Http1Session::stop_reading() {
    if (body_.done()) return;
    refused_ = true;
    stream_.interrupt();
}

Task<> Http1Session::close() {
    stream_.prepare_to_finish();
    if (!co_await flush()) {
        // Only a body that ends with the connection needs a reset to show that it is broken.
        if (framing_ == Kind::until_close) stream_.reset();
        co_return;
    }
    stream_.finish_writing();
    // A byte that comes after the close has the kernel drop what it has not sent yet (RFC 9112, 9.6). It may
    // be of the next request, or of the line end that some clients put after a body.
    const http::Request& request = inquiry_->request;
    if (!refused_ && !request.keep_alive && !request.framing.has_body() && input_.empty()) co_return;
    stream_.expire_after(linger);
    do {
        input_.consume(input_.size());
    } while (co_await stream_.read(input_, body_read_size));
}

}  // namespace levee::server
