#include "writes/accept.hpp"

#include <cctype>

#include <fmt/core.h>

#include "cache/serve.hpp"
#include "policy/forwarding.hpp"
#include "policy/path.hpp"
#include "writes/authorize.hpp"
#include "writes/counters.hpp"
#include "writes/delivery.hpp"

namespace levee::writes {
namespace {

using cache::Exchange;
using cache::Outcome;

constexpr std::size_t max_key_size = 1024;

/// A counter takes no body, but a form or a script may send one.
constexpr std::size_t max_ignored_body = 64 * config::KiB;

void refuse(const Exchange& exchange, int status, std::string_view sentence, std::string_view detail) {
    serve_sentence(exchange.worker, exchange.client, status, sentence,
                   {.outcome = status < 500 ? Outcome::refused : Outcome::failed, .detail = detail});
}

void send_json(const Exchange& exchange, int status, std::string_view body, std::string_view detail) {
    report(exchange.worker, cache::write_own_head(exchange.client, status, "application/json"),
           {.outcome = Outcome::buffered, .detail = detail});
    exchange.client.respond(status, body);
}

void send_outcome(const Exchange& exchange, Kept kept) {
    switch (kept) {
        case Kept::kept: return send_json(exchange, 202, "{\"accepted\":true}\n", name_of(kept));
        case Kept::no_write_node:
            return refuse(exchange, 503, "The write was not kept: no node can keep it just now.",
                          name_of(kept));
        case Kept::backlog_full:
            return refuse(exchange, 503, "The write was not kept: too many are waiting.", name_of(kept));
        case Kept::unknown_outcome:
            return refuse(exchange, 504, "The write may or may not have been kept.", name_of(kept));
    }
}

/// Nothing if the client has been refused.
Task<std::optional<std::string>> read_body(const Exchange& exchange, std::uint64_t limit) {
    const http::Framing framing = exchange.inquiry.request.framing;
    std::string body;
    http::Flaw flaw = framing.length > limit ? http::Flaw::body_too_large : http::Flaw::none;
    for (bool last = !framing.has_body(); !last && flaw == http::Flaw::none;) {
        const cache::Client::Upload read = co_await exchange.client.read_body();
        flaw = body.append(read.data).size() > limit ? http::Flaw::body_too_large : read.flaw;
        last = read.last;
    }
    if (flaw == http::Flaw::none) co_return body;
    serve_refusal(exchange.worker, exchange.client, flaw);
    co_return std::nullopt;
}

Event event_of(const Exchange& exchange, std::string body) {
    auto& [worker, inquiry, client] = exchange;
    const std::optional<std::string_view> own_key = inquiry.request.fields.find("Idempotency-Key");
    Event event{
        own_key && !own_key->empty() ? std::string(*own_key) : random_id(worker.dice), {}, std::move(body)};
    write_passed_request(event.head, inquiry, worker.pool_for(inquiry).origin().default_host);
    if (!own_key) http::append_field(event.head, "Idempotency-Key", event.id);
    return event;
}

Task<> send_count(Writer& writer, const Exchange& exchange, std::string key) {
    const Reading reading = co_await read_counter(writer, *exchange.inquiry.route, std::move(key));
    if (reading.count) {
        send_json(exchange, 200, fmt::format("{{\"count\": {}}}\n", *reading.count), "counter");
    } else if (reading.failed) {
        refuse(exchange, 502, "The origin server did not give the counter's total.", "no_total");
    } else {
        refuse(exchange, 404, "There is no such counter.", "unknown_counter");
    }
}

bool continues_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_';
}

bool could_be(std::string_view reading, std::string_view internal) {
    if (internal.ends_with('/')) internal.remove_suffix(1);
    if (policy::is_ambiguous(reading)) {
        // There is no telling what dot segments leave of the rest.
        std::string lower;
        std::string last;
        http::append_lower(lower, reading);
        http::append_lower(last, internal.substr(internal.rfind('/')));
        return lower.contains(last);
    }
    // Backends take /likes.json, /likes/anything and /likes%20 for /likes.
    return http::istarts_with(reading, internal) &&
           (reading.size() == internal.size() || !continues_name(reading[internal.size()]));
}

}  // namespace

bool is_buffered(const policy::Inquiry& inquiry) {
    const policy::WriteRules& rules = inquiry.route->writes;
    const std::string_view method = inquiry.request.method;
    return rules.buffers() && (method == "POST" || (rules.counter && (method == "GET" || method == "HEAD")));
}

bool is_internal(const config::Config& config, std::string_view path) {
    if (config.internal_paths.empty()) return false;
    std::string reading;
    policy::read_loosely(reading, path);
    return std::ranges::any_of(config.internal_paths,
                               [&](const std::string& internal) { return could_be(reading, internal); });
}

Task<> answer(Writer& writer, Exchange exchange) {
    const policy::Inquiry& inquiry = exchange.inquiry;
    const policy::WriteRules& rules = inquiry.route->writes;
    std::optional<std::string> key;
    if (rules.counter) {
        key = counter_key(*inquiry.route, inquiry.request.path());
        if (!key || inquiry.request.path().size() > max_key_size) {
            refuse(exchange, 400, "A counter's path must be UTF-8, and at most 1024 bytes long.",
                   "bad_counter");
            co_return;
        }
        if (inquiry.request.method != "POST")
            co_return co_await send_count(writer, exchange, std::move(*key));
    }

    const int permit = co_await authorize(writer, inquiry);
    if (permit != 200) {
        refuse(exchange, permit,
               permit < 500 ? "The origin server does not allow this write."
                            : "The origin server could not be asked to allow this write.",
               "not_authorized");
        co_return;
    }
    const std::uint64_t limit = rules.queue ? rules.queue->max_body_size : max_ignored_body;
    std::optional<std::string> body = co_await read_body(exchange, limit);
    if (!body) co_return;
    Kept kept = Kept::kept;
    if (key) {
        kept = co_await writer.increment(*inquiry.route, std::move(*key));
    } else {
        const Event event = event_of(exchange, std::move(*body));
        kept = co_await writer.enqueue(*inquiry.route, event);
    }
    send_outcome(exchange, kept);
}

}  // namespace levee::writes
