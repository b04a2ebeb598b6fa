#include "cache/passage.hpp"

#include "cache/codecs.hpp"
#include "cache/compression.hpp"
#include "cache/existence.hpp"
#include "cache/invalidation.hpp"
#include "cache/serve.hpp"
#include "policy/forwarding.hpp"
#include "policy/key.hpp"

namespace levee::cache {
namespace {

using origin::Failure;

std::string& write_head(const Exchange& exchange, const origin::Call& call) {
    std::string& head = exchange.client.new_head();
    write_passed_response(head, call.response(), exchange.inquiry.route->rules, call.heard_at());
    return head;
}

/// Whether a 101 names a protocol that the client has offered (RFC 9110, 7.8). Any other is no sign that the
/// origin has stopped reading HTTP, and a tunnel would take the client past every rule.
bool switches_as_offered(const http::Response& response, std::string_view offers) {
    const auto take_name = [](std::string_view& list) { return http::before(http::take_item(list), '/'); };
    std::string_view chosen = response.upgrade;
    const std::string_view name = take_name(chosen);
    while (!name.empty() && !offers.empty()) {
        if (http::iequals(take_name(offers), name)) return true;
    }
    return false;
}

/// Many servers do not read it, and would take it for the start of the next request (RFC 9110, 9.3.1).
bool has_unexpected_body(const http::Request& request) {
    return request.framing.has_body() && http::is_safe(request.method) && request.method != "QUERY";
}

Task<> copy_body(origin::Call& call, Client& client) {
    // The head does not wait for a body that has not begun.
    const bool begun = call.done() || call.has_unread_bytes();
    if (!begun && !co_await client.send({}, false)) co_return;
    do {
        const origin::Call::Chunk chunk = co_await call.read_body();
        if (chunk.failure != Failure::none || !co_await client.send(chunk.data, call.done())) co_return;
    } while (!call.done());
}

/// A fill asks for no coding, so its client would lose the compression that the origin gives it otherwise.
bool is_owed_compression(const policy::Inquiry& inquiry, const http::Response& response) {
    return response.fields.lists("Vary", "Accept-Encoding") && !inquiry.demands.no_transform &&
           is_compressible(response, inquiry.route->rules) &&
           (!response.length || is_worth_compressing(*response.length)) &&
           accepts(inquiry.request.fields, http::Coding::gzip);
}

Task<> copy_compressed(Worker& worker, origin::Call& call, Client& client) {
    Gzip gzip;
    do {
        const origin::Call::Chunk chunk = co_await call.read_body();
        if (chunk.failure != Failure::none) co_return;
        std::string coded;
        co_await worker.cache.workshop.run(worker.loop, [&] { coded = gzip.add(chunk.data, call.done()); });
        if (!co_await client.send(coded, call.done())) co_return;
    } while (!call.done());
}

/// An event stream may be silent for so long that no write would notice the client leaving.
Task<> abort_when_client_leaves(origin::Call& call, const Client& client, net::Signal& ended) {
    const Duration period = std::chrono::seconds(1);
    while (!co_await ended.wait(period)) {
        if (client.has_left()) call.abort();
    }
}

}  // namespace

Passage::Passage(const Exchange& exchange, std::string_view forward)
    : exchange_(exchange),
      forward_(forward),
      call_(exchange.worker.pool_for(exchange.inquiry), exchange.inquiry.request.method),
      upload_(exchange) {}

Task<bool> Passage::ask() {
    auto& [worker, inquiry, client] = exchange_;
    write_passed_request(call_.request, inquiry, worker.pool_for(inquiry).origin().default_host);
    if (!inquiry.request.upgrade.empty()) {
        call_.request += "Connection: Upgrade\r\n";
        http::append_field(call_.request, "Upgrade", inquiry.request.upgrade);
    }
    if (has_unexpected_body(inquiry.request)) call_.request += "Connection: close\r\n";
    if (!co_await upload_.prepare()) co_return false;
    upload_.end_head(call_.request);

    Failure failure = co_await call_.pass(upload_.has_more());
    if (failure == Failure::none) {
        // The origin may answer before it has read everything, or while it does.
        if (upload_.has_more()) pump_.emplace(upload_.pump(call_)).start();
        failure = co_await read_final_head();
    }
    if (failure == Failure::none) co_return true;

    const http::Flaw flaw = upload_.flaw();
    co_await end_upload();
    if (flaw != http::Flaw::none) {
        serve_refusal(worker, client, flaw);
    } else {
        serve_failure(exchange_, failure, forward_);
    }
    co_return false;
}

Task<Failure> Passage::read_final_head() {
    for (;;) {
        const Failure failure = co_await call_.read_head();
        if (failure != Failure::none) co_return failure;
        const http::Response& response = call_.response();
        if (response.status == 101 &&
            (!switches_as_offered(response, exchange_.inquiry.request.upgrade) || upload_.has_more())) {
            co_return Failure::origin_bad_response;
        }
        if (!call_.is_interim()) co_return Failure::none;
        write_head(exchange_, call_);
        co_await exchange_.client.inform();
    }
}

Task<> Passage::relay(Status status) {
    auto& [worker, inquiry, client] = exchange_;
    const http::Response& response = call_.response();
    if (!http::is_safe(inquiry.request.method)) {
        co_await invalidate(worker, outdated_keys(inquiry, response, worker.config->routes));
    }
    if (response.status == 201) {
        const bool readable = co_await note_created(worker, inquiry, response);
        if (!readable) status.origin_status = call_.restate(202, "Accepted");
    }
    if (response.status == 101) {
        report(worker, write_head(exchange_, call_), status);
        const Duration silence = worker.pool_for(inquiry).origin().config.stream_timeout;
        co_await client.switch_protocols(response.upgrade, call_.tunnel_end(), silence);
    } else {
        co_await cache::relay(exchange_, call_, status, Relayed::own);
    }
    if (pump_) co_await end_upload();
}

Task<> Passage::end_upload() {
    if (!pump_) co_return;
    if (upload_.has_more()) {
        call_.abort();
        exchange_.client.stop_reading();
    }
    co_await *pump_;
}

Task<> relay(Exchange exchange, origin::Call& call, Status status, Relayed relayed) {
    auto& [worker, inquiry, client] = exchange;
    const http::Response& response = call.response();
    std::string& head = write_head(exchange, call);
    if (relayed == Relayed::fill && inquiry.trimmed) restore_ignored_query(head, inquiry);
    const bool compresses = relayed == Relayed::fill && is_owed_compression(inquiry, response);
    if (compresses) policy::write_selected_head(head, std::exchange(head, {}), {}, 0, http::Coding::gzip);
    report(worker, head, status);
    if (!client.begin(response.status, compresses ? std::nullopt : response.length)) {
        co_await client.send({}, true);
    } else if (compresses) {
        co_await copy_compressed(worker, call, client);
    } else if (!policy::is_event_stream(response)) {
        co_await copy_body(call, client);
    } else {
        call.set_patience(worker.pool_for(inquiry).origin().config.stream_timeout);
        net::Signal ended(worker.loop);
        Task<> watching = abort_when_client_leaves(call, client, ended);
        watching.start();
        co_await copy_body(call, client);
        ended.wake();
        co_await watching;
    }
}

}  // namespace levee::cache
