#include "kit/origin.hpp"

#include <algorithm>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace kit {
namespace {

/// Nothing if the connection ends before the head does.
std::optional<Request> read_request_head(Socket& socket) {
    const auto head = read_head(socket);
    if (!head) return std::nullopt;

    Request request{.fields = head->fields};
    std::istringstream words(head->start_line);
    if (!(words >> request.method >> request.target >> request.version) || request.version != "HTTP/1.1") {
        throw std::runtime_error("not a request line: '" + head->start_line + "'");
    }
    return request;
}

}  // namespace

bool Exchange::respond(Response response) {
    if (allows_body(response.status) && !is_framed(response.fields)) {
        response.fields.push_back({"Content-Length", std::to_string(response.body.size())});
    }
    return start(std::move(response)) && finish();
}

bool Exchange::start(Response response) {
    if (allows_body(response.status) && !is_framed(response.fields)) {
        response.fields.push_back({"Transfer-Encoding", "chunked"});
    }
    chunked_ = is_chunked(response.fields);
    const Head head{"HTTP/1.1 " + std::to_string(response.status) + " Scripted", response.fields};
    return write_raw(serialize(head)) && send(response.body);
}

bool Exchange::send(std::string_view piece) {
    if (piece.empty() || request.method == "HEAD") return true;
    return chunked_ ? write_raw(chunk(piece)) : write_raw(piece);
}

bool Exchange::finish() {
    return !chunked_ || request.method == "HEAD" || write_raw(chunk(""));
}

bool Exchange::write_raw(std::string_view bytes) {
    // Before the write, or the request that the proxy sends next could seem to overlap this one.
    mark_answered();
    return socket_.write(bytes);
}

void Exchange::reset() {
    socket_.reset_on_close();
    close();
}

void Exchange::mark_answered() {
    if (std::exchange(answered_, true)) return;
    const std::lock_guard lock(origin_.mutex_);
    --origin_.unanswered_;
}

Origin::Origin(Handler handler, Bodies bodies)
    : handler_(std::move(handler)), bodies_(bodies), server_(std::bind_front(&Origin::serve, this)) {
    release();
}

Origin::Origin(const Response& response)
    : Origin([response](Exchange& exchange) { exchange.respond(response); }) {}

Origin::~Origin() {
    stop();
    for (const std::string& error : errors_) report_failure("at the origin: " + error);
}

void Origin::serve(Socket& socket, const std::stop_token& stop) try {
    for (bool reused = false; auto request = read_request_head(socket); reused = true) {
        Exchange exchange(*this, socket, stop);
        exchange.request = std::move(*request);
        exchange.reuses_connection = reused;
        exchange.body_ = BodyReader(exchange.request.fields, BodyReader::Unframed::empty);
        if (bodies_ == Bodies::read_first) {
            exchange.request.body = exchange.read_body();
            if (!exchange.body_complete()) return;
        }
        record(exchange);
        if (door_.pass(stop)) handler_(exchange);
        exchange.mark_answered();
        if (!exchange.keep_alive_ || !exchange.body_complete()) return;
    }
} catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    errors_.emplace_back(error.what());
}

void Origin::record(Exchange& exchange) {
    const std::lock_guard lock(mutex_);
    requests_.push_back(exchange.request);
    exchange.number = requests_.size();
    if (!exchange.reuses_connection) ++connections_;
    peak_unanswered_ = std::max(peak_unanswered_, ++unanswered_);
}

std::vector<Request> Origin::requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
}

Request Origin::last_request() const {
    const std::lock_guard lock(mutex_);
    if (requests_.empty()) throw std::runtime_error("the origin has had no request");
    return requests_.back();
}

std::size_t Origin::fetches() const {
    const std::lock_guard lock(mutex_);
    return requests_.size();
}

void Origin::await_fetches(std::size_t count) const {
    await_count("the number of fetches", count, [this] { return fetches(); });
}

std::size_t Origin::connections() const {
    const std::lock_guard lock(mutex_);
    return connections_;
}

std::size_t Origin::peak_concurrency() const {
    const std::lock_guard lock(mutex_);
    return peak_unanswered_;
}

void echo_target(Exchange& exchange) {
    exchange.respond(cacheable(exchange.request.target));
}

}  // namespace kit
