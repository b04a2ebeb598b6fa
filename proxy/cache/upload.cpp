#include "cache/upload.hpp"

#include "cache/serve.hpp"
#include "http/body.hpp"

namespace levee::cache {
namespace {

using Kind = http::Framing::Kind;

constexpr std::size_t short_body = 64 * config::KiB;
constexpr std::size_t most_in_memory = config::MiB;

/// Servers answer these with 411 unless they state a length, which over HTTP/2 an empty one need not.
bool expects_body(std::string_view method) {
    return method == "POST" || method == "PUT" || method == "PATCH";
}

}  // namespace

Task<bool> Upload::prepare() {
    const http::Framing framing = exchange_.inquiry.request.framing;
    chunked_ = framing.kind == Kind::chunked && exchange_.inquiry.route->rules.stream_uploads;
    reads_first_ = framing.kind == Kind::chunked ? !chunked_ : framing.length <= short_body;
    return reads_first_ && framing.has_body() ? read_whole() : Task<bool>::done(true);
}

void Upload::end_head(std::string& request) {
    const http::Framing framing = exchange_.inquiry.request.framing;
    finished_ = reads_first_ && !spool_;
    if (chunked_) {
        request += "Transfer-Encoding: chunked\r\n";
    } else if (framing.kind != Kind::none || expects_body(exchange_.inquiry.request.method)) {
        const std::uint64_t read = spool_ ? spool_->size() : held_.size();
        http::append_content_length(request, reads_first_ ? read : framing.length);
    }
    http::append(request, "\r\n", std::exchange(held_, {}));
}

Task<bool> Upload::read_whole() {
    auto& [worker, inquiry, client] = exchange_;
    for (bool last = false; !last;) {
        const Client::Upload read = co_await client.read_body();
        last = read.last;
        held_ += read.data;
        const std::uint64_t size = held_.size() + (spool_ ? spool_->size() : 0);
        if (read.flaw != http::Flaw::none ||
            size > std::max(worker.config->clients.max_spool_size, most_in_memory)) {
            serve_refusal(worker, client,
                          read.flaw != http::Flaw::none ? read.flaw : http::Flaw::body_too_large);
            co_return false;
        }
        if (held_.size() <= most_in_memory && !(last && spool_)) continue;
        if (!spool_) spool_.emplace(worker);
        if (!co_await spool_->append(held_)) {
            serve_sentence(worker, client, 503, "There is no room for this upload just now.",
                           {.outcome = Outcome::failed, .detail = "spool_full"});
            co_return false;
        }
        held_.clear();
    }
    co_return true;
}

Task<> Upload::pump(origin::Call& call) {
    if (spool_) {
        co_await pump_spool(call);
    } else {
        co_await pump_client(call);
    }
    finished_ = true;
}

Task<> Upload::pump_spool(origin::Call& call) {
    std::uint64_t sent = 0;
    while (sent < spool_->size()) {
        if (!co_await spool_->read(sent, most_in_memory, held_)) {
            call.abort();
            co_return;
        }
        sent += held_.size();
        if (!co_await call.send_body({held_}, sent == spool_->size())) co_return;
    }
}

Task<> Upload::pump_client(origin::Call& call) {
    const Duration client_timeout = exchange_.worker.config->clients.timeout;
    std::string chunk_line;
    for (bool last = false; !last;) {
        call.excuse_silence(client_timeout);
        const Client::Upload read = co_await exchange_.client.read_body(&call.stream());
        if (read.flaw != http::Flaw::none) {
            flaw_ = read.flaw;
            call.abort();
            co_return;
        }
        last = read.last;
        net::Output output{read.data};
        if (chunked_ && read.data.empty()) {
            output = {"0\r\n\r\n"};
        } else if (chunked_) {
            chunk_line.clear();
            http::append_chunk_line(chunk_line, read.data.size());
            output = {chunk_line, read.data, last ? "\r\n0\r\n\r\n" : "\r\n"};
        }
        if (!co_await call.send_body(output, last)) co_return;
    }
}

}  // namespace levee::cache
