#include "server/purge_request.hpp"

#include <algorithm>

#include "cache/purge.hpp"
#include "cache/serve.hpp"
#include "config/addresses.hpp"
#include "server/token.hpp"

namespace levee::server {
namespace {

/// Every hop counts. Otherwise a front proxy within the range would lend its address to everybody.
bool comes_from_allowed(const policy::Inquiry& inquiry, const config::Purge& settings) {
    const auto is_allowed = [&](std::string_view text) {
        const std::optional<config::IpAddress> address = config::parse_ip(text);
        return address && std::ranges::any_of(settings.allow,
                                              [&](const auto& range) { return range.contains(*address); });
    };
    const http::Fields& fields = inquiry.request.fields;
    bool names_client = false;
    fields.each_item("X-Forwarded-For", [&](std::string_view) { names_client = true; });
    bool allowed = names_client ? inquiry.peer.trusted || is_allowed(inquiry.peer.address)
                                : is_allowed(inquiry.peer.address) && !fields.has("Forwarded");
    for (const std::string_view name : {"X-Forwarded-For", "X-Real-IP"}) {
        fields.each_item(name, [&](std::string_view hop) { allowed = allowed && is_allowed(hop); });
    }
    return allowed;
}

}  // namespace

Task<> answer_purge(cache::Exchange exchange) {
    auto& [worker, inquiry, client] = exchange;
    const config::Purge& settings = worker.config->purge;
    using cache::Outcome;
    if (!bears_token(inquiry.request, settings.token) && !comes_from_allowed(inquiry, settings)) {
        serve_sentence(worker, client, 403,
                       "Nothing was purged: that needs an address in purge.allow, or Authorization: Bearer "
                       "and purge.token.",
                       {.outcome = Outcome::refused, .detail = "purge_not_allowed"});
        co_return;
    }

    policy::PurgeOrder order;
    cache::Purged purged{read_purge_request(inquiry.request, order)};
    if (purged.refusal.empty()) purged = co_await purge(worker, order);
    if (!purged.refusal.empty()) {
        serve_sentence(worker, client, 400, purged.refusal,
                       {.outcome = Outcome::refused, .detail = "bad_purge"});
    } else if (purged.complete) {
        serve_sentence(worker, client, 200, "Purged.", {.outcome = Outcome::purge, .detail = "purged"});
    } else {
        serve_sentence(worker, client, 202,
                       "Purged where it could reach. The rest follows once enough Redis nodes answer.",
                       {.outcome = Outcome::purge, .detail = "purge_incomplete"});
    }
}

}  // namespace levee::server
