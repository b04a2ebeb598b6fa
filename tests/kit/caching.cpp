#include "kit/caching.hpp"

#include <algorithm>

namespace kit {

Origin::Handler in_turn(std::vector<Response> responses) {
    return [responses = std::move(responses)](Exchange& exchange) {
        exchange.respond(responses.at(std::min(exchange.number, responses.size()) - 1));
    };
}

Response long_expired(const std::string& more_directives, std::string body) {
    const std::string directives = "max-age=100" + (more_directives.empty() ? "" : ", " + more_directives);
    return marked(directives, std::move(body)).with("Age", "200").with("ETag", "\"v1\"");
}

Proxy proxy_with_only(Tier tier, const Origin& origin, const Redis& redis, const std::string& settings) {
    if (tier == Tier::memory) return Proxy(origin, settings);
    return {origin, {redis.node()}, "memory: {size: 0}\n" + settings};
}

Response fill(const Proxy& proxy, const Redis& redis, const std::string& target, const Fields& fields) {
    Response response = proxy.get(target, fields);
    await_count("the number of leases", 0, [&] { return redis.leases().size(); });
    return response;
}

bool is_cached(const Proxy& proxy, const std::string& target, Fields fields) {
    fields.push_back({"Cache-Control", "only-if-cached"});
    return proxy.ask({"HEAD", target, fields}).detail() != "only_if_cached";
}

void await_expiry(const Proxy& proxy, const std::string& target) {
    await_count("the number of fresh entries for " + target, 0,
                [&] { return is_cached(proxy, target) ? 1U : 0U; });
}

}  // namespace kit
