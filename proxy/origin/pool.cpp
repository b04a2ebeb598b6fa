#include "origin/pool.hpp"

namespace levee::origin {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_idle = 256;

/// How long a server that has failed is asked last.
constexpr Duration shun_for = 2s;

/// Servers close idle connections after two seconds at the earliest.
constexpr Duration surely_open = 1s;

/// TLS announces its end (RFC 9112, 9.8).
void take_leave(Connection& connection) {
    if (connection.stream.is_secure()) connection.stream.finish_writing();
}

}  // namespace

Pool::Pool(net::Loop& loop, Origin& origin, Stats* stats)
    : loop_(loop), origin_(origin), stats_(stats), lanes_(origin.servers.size()) {
    loop.spawn(close_idle_connections());
}

std::size_t Pool::least_busy() const {
    const auto load = [&](std::size_t server) {
        return std::tuple(lanes_[server].shunned_until > loop_.uptime(),
                          !origin_.servers[server].checks.good(), lanes_[server].busy);
    };
    std::size_t best = turn_ % lanes_.size();
    for (std::size_t server = 0; server < lanes_.size(); ++server) {
        if (load(server) < load(best)) best = server;
    }
    return best;
}

std::unique_ptr<Connection> Pool::reuse(bool repeatable) {
    ++turn_;
    Lane& lane = lanes_[least_busy()];
    while (!lane.idle.empty() &&
           (repeatable || loop_.uptime() - lane.idle.back()->idle_since < surely_open)) {
        std::unique_ptr<Connection> connection = std::move(lane.idle.back());
        lane.idle.pop_back();
        // Bytes that nobody asked for would be taken for the next response.
        if (!connection->stream.is_quiet()) continue;
        ++lane.busy;
        return connection;
    }
    return nullptr;
}

Task<std::unique_ptr<Connection>> Pool::connect() {
    const std::size_t first = least_busy();
    for (std::size_t step = 0; step < lanes_.size(); ++step) {
        const std::size_t index = (first + step) % lanes_.size();
        Server& server = origin_.servers[index];
        auto connection = std::make_unique<Connection>(loop_, index);
        ++lanes_[index].busy;
        const auto refusal =
            co_await server.host.connect(loop_, connection->stream, origin_.config.connect_timeout);
        if (!refusal) {
            server.health.recover();
            co_return connection;
        }
        server.health.fail(*refusal);
        --lanes_[index].busy;
        shun(index);
    }
    co_return nullptr;
}

void Pool::shun(std::size_t server) {
    lanes_[server].shunned_until = loop_.uptime() + shun_for;
}

void Pool::release(std::unique_ptr<Connection> connection, bool reusable) {
    Lane& lane = lanes_[connection->server];
    --lane.busy;
    if (!reusable || lane.idle.size() >= max_idle) return take_leave(*connection);
    connection->stream.never_expire();
    connection->input.release();
    connection->reused = true;
    connection->idle_since = loop_.uptime();
    lane.idle.push_back(std::move(connection));
}

Task<> Pool::close_idle_connections() {
    const Duration timeout = origin_.config.idle_timeout;
    for (;;) {
        co_await loop_.sleep(std::max(timeout / 8, net::Loop::sweep_period));
        for (Lane& lane : lanes_) {
            while (!lane.idle.empty() && loop_.uptime() - lane.idle.front()->idle_since >= timeout) {
                take_leave(*lane.idle.front());
                lane.idle.pop_front();
            }
        }
    }
}

}  // namespace levee::origin
