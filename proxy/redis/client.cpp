#include "redis/client.hpp"

#include "http/text.hpp"

namespace levee::redis {
namespace {

/// A command on several keys must wait while their slot moves.
constexpr Duration retry_after{5};
constexpr int max_redirects = 20;

/// The command goes unanswered: a slot that is slow to move is no fault of the node's.
Task<> give_up(net::Loop& loop, Connection::Sent sent) {
    co_await loop.yield();
    sent->done = true;
    if (sent->task) sent->task.resume();
}

}  // namespace

Nodes::Nodes(const config::Redis& settings, std::vector<Script> scripts)
    : settings_(settings), scripts_(std::move(scripts)), tls_(settings.tls) {}

Node& Nodes::peer_of(const Node& other, std::string_view host, std::uint16_t port) {
    config::RedisNode peer = other.config;
    if (!host.empty()) peer.address.host = host;
    peer.address.port = port;
    peer.name = peer.address.text();
    return get(peer);
}

Connection& Client::operator[](Node& node) {
    if (node.number >= connections_.size()) connections_.resize(node.number + 1);
    std::unique_ptr<Connection>& connection = connections_[node.number];
    if (connection) return *connection;
    connection = std::make_unique<Connection>(loop_, node);
    if (nodes_.is_cluster()) {
        connection->on_error = [this, &node](std::string_view error, const Connection::Sent& sent) {
            return redirect(node, error, sent);
        };
    }
    return *connection;
}

void Client::close_retired() {
    for (const std::unique_ptr<Connection>& connection : connections_) {
        if (connection && !connection->node().probed) connection->close_if_idle();
    }
}

bool Client::redirect(Node& from, std::string_view error, const Connection::Sent& sent) {
    const std::string_view code = http::take_until(error, ' ');
    if (code != "MOVED" && code != "ASK" && code != "TRYAGAIN") return false;
    if (++sent->redirects > max_redirects) {
        loop_.spawn(give_up(loop_, sent));
        return true;
    }
    if (code == "TRYAGAIN") {
        loop_.spawn(send_again_soon(from, sent));
        return true;
    }
    http::take_until(error, ' ');
    const std::size_t colon = error.rfind(':');
    const auto port = http::parse_number(error.substr(colon + 1));
    if (colon == std::string_view::npos || !port) return false;
    if (code == "MOVED") nodes_.slot_moved = true;
    Connection& target =
        (*this)[nodes_.peer_of(from, error.substr(0, colon), static_cast<std::uint16_t>(*port))];
    if (code == "ASK") target.send("ASKING");
    target.send_again(sent);
    return true;
}

Task<> Client::send_again_soon(Node& node, Connection::Sent sent) {
    co_await loop_.sleep(retry_after);
    (*this)[node].send_again(sent);
}

}  // namespace levee::redis
