#include "server/front.hpp"

#include "cache/existence.hpp"
#include "cache/flow.hpp"
#include "cache/serve.hpp"
#include "policy/purge_order.hpp"
#include "server/purge_request.hpp"
#include "server/witness.hpp"
#include "writes/accept.hpp"

namespace levee::server {
namespace {

using cache::Outcome;

/// A worker takes the access log's lock once for this much, or once a sweep.
constexpr std::size_t lines_at_once = 64 * config::KiB;

}  // namespace

Desk desk_for(const cache::Worker& worker, const policy::Inquiry& inquiry) {
    if (policy::is_purge_method(inquiry.request.method)) return Desk::purge;
    if (writes::is_internal(*worker.config, inquiry.request.path())) return Desk::internal_path;
    if (cache::asks_for_absent_id(worker, inquiry)) return Desk::absent_id;
    return writes::is_buffered(inquiry) ? Desk::buffered_write : Desk::cache;
}

Front::Front(cache::Worker& worker, writes::WriteNodes& write_nodes, AccessLog& log,
             const std::atomic<Phase>& phase)
    : worker_(worker), writer_(worker, write_nodes), log_(log), phase_(phase) {
    worker.loop.spawn(hand_over_lines());
}

bool Front::answer_now(policy::Inquiry& inquiry, cache::Client& client) {
    const config::Config& config = *worker_.config;
    if (inquiry.request.path() == config.health_path) {
        const int status = phase_ == Phase::serving ? 200 : 503;
        cache::write_own_head(client, status, "text/plain");
        client.respond(status, status == 200 ? "ok\n" : "unavailable\n");
        return true;
    }
    if (policy::is_purge_method(inquiry.request.method)) return false;
    if (inquiry.routes.get() != &config.routes) inquiry.routes = {worker_.config, &config.routes};
    policy::examine(inquiry, config.routes);
    if (!is_logging()) return cache::answer_now({worker_, inquiry, client});

    Witness witness(client, true);
    const bool answered = cache::answer_now({worker_, inquiry, witness});
    if (answered) log(witness, inquiry);
    return answered;
}

Task<> Front::answer(policy::Inquiry& inquiry, cache::Client& client) {
    const bool logged = is_logging();
    // A tunnel reuses the buffer that the head's views are in.
    if (logged && !inquiry.request.upgrade.empty()) inquiry.request.own();
    Witness witness(client, logged);
    const cache::Exchange exchange{worker_, inquiry, witness};
    co_await dispatch(exchange);
    worker_.stats.waits.observe(witness.wait());
    if (logged) log(witness, inquiry);
}

Task<> Front::dispatch(const cache::Exchange& exchange) {
    switch (desk_for(worker_, exchange.inquiry)) {
        case Desk::purge: return answer_purge(exchange);
        case Desk::internal_path:
            serve_sentence(worker_, exchange.client, 403, "Only the proxy may ask for this path.",
                           {.outcome = Outcome::refused, .detail = "internal_path"});
            break;
        case Desk::absent_id:
            serve_sentence(worker_, exchange.client, 404, "Not found.",
                           {.outcome = Outcome::filtered, .detail = "absent_id"});
            break;
        case Desk::buffered_write: return writes::answer(writer_, exchange);
        case Desk::cache: return cache::answer(exchange);
    }
    return Task<>::done();
}

void Front::refuse(http::Flaw flaw, cache::Client& client) {
    cache::serve_refusal(worker_, client, flaw);
}

void Front::log(const Witness& witness, const policy::Inquiry& inquiry) {
    witness.write_line(lines_, inquiry, worker_.config->access_log.format);
    if (lines_.size() < lines_at_once) return;
    log_.write(lines_);
    lines_.clear();
}

Task<> Front::hand_over_lines() {
    for (;;) {
        co_await worker_.loop.sleep(net::Loop::sweep_period);
        if (!lines_.empty()) log_.write(lines_);
        lines_.clear();
    }
}

}  // namespace levee::server
