#include "origin/health_check.hpp"

#include <fmt/core.h>

#include "origin/call.hpp"

namespace levee::origin {
namespace {

constexpr int failures_to_fall = 2;
constexpr std::size_t max_body_size = config::MiB;

/// Returns what is wrong, or nothing.
Task<std::string> check(net::Loop& loop, Pool& pool, const config::HealthCheck& settings) {
    Call call(pool, "GET");
    call.request =
        fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\nVia: 1.1 levee\r\nConnection: close\r\n\r\n",
                    settings.path, settings.host.empty() ? pool.origin().default_host : settings.host);
    std::string body;
    const Failure failure = co_await call.fetch_whole(loop, body, max_body_size);
    if (!call.is_answered()) co_return std::string(name_of(failure));
    co_return call.response().status < 400
        ? std::string()
        : fmt::format("{} answers {}", settings.path, call.response().status);
}

Task<> keep_checking(net::Loop& loop, const Origin& origin, Server& server, std::function<bool()> wanted) {
    // An origin of this one server, so that the check neither waits for the limits nor goes to another.
    const config::HealthCheck& settings = origin.config.health_check;
    const config::Origin alone{.servers = {server.host.address()},
                               .tls = origin.config.tls,
                               .connect_timeout = settings.timeout,
                               .timeout = settings.timeout};
    Origin checked(0, alone, "the health check's connection to");
    Pool pool(loop, checked);
    for (int failures = 0;; co_await loop.sleep(settings.every)) {
        if (!wanted()) continue;
        const std::string fault = co_await check(loop, pool, settings);
        failures = fault.empty() ? 0 : failures + 1;
        if (failures >= failures_to_fall) server.checks.fail(fault);
        if (failures > 0) continue;
        server.checks.recover();
        server.health.recover();
    }
}

}  // namespace

void start_health_checks(net::Loop& loop, Origin& origin, const std::function<bool()>& wanted) {
    if (origin.config.health_check.path.empty()) return;
    for (Server& server : origin.servers) loop.spawn(keep_checking(loop, origin, server, wanted));
}

}  // namespace levee::origin
