#include "server/front.hpp"

#include "cache/flow.hpp"
#include "cache/serve.hpp"
#include "policy/purge_order.hpp"
#include "server/purge_request.hpp"

namespace levee::server {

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
    return cache::answer_now({worker_, inquiry, client});
}

Task<> Front::answer(policy::Inquiry& inquiry, cache::Client& client) {
    if (policy::is_purge_method(inquiry.request.method)) return answer_purge({worker_, inquiry, client});
    return cache::answer({worker_, inquiry, client});
}

void Front::refuse(http::Flaw flaw, cache::Client& client) {
    cache::serve_refusal(worker_, client, flaw);
}

}  // namespace levee::server
