#include "fleet/passwords.hpp"

#include <algorithm>
#include <optional>

#include "net/base64.hpp"
#include "net/seal.hpp"

namespace levee::fleet {
namespace {

using config::RedisNode;

constexpr std::string_view sealed = "sealed:";

/// Not the name, or whoever can write the ring could have a password sent to a server of theirs.
std::string server_of(RedisNode node) {
    node.database = 0;
    return node.url();
}

/// A box opens only for its own server, for the same reason.
std::string secret_for(const RedisNode& node, std::string_view password) {
    return server_of(node).append(" ").append(password);
}

}  // namespace

void Passwords::learn(const Nodes& listed) {
    listed_ = listed;
    std::erase_if(listed_, [](const RedisNode& node) { return node.password.empty(); });
    for (const RedisNode& node : listed) by_server_[server_of(node)] = node.password;
    for (const RedisNode& node : listed_) known_.insert(node.password);
}

Passwords::Nodes Passwords::hide(Nodes nodes) const {
    for (RedisNode& node : nodes) {
        if (listed_.empty() || node.password.empty() || node.password.starts_with(sealed)) continue;
        const auto listed = std::ranges::find(listed_, server_of(node), server_of);
        if (listed != listed_.end() && listed->password == node.password) {
            node.password.clear();
        } else {
            const std::string box = net::seal(node.password, secret_for(node, listed_.front().password));
            node.password = std::string(sealed) + net::to_base64(box);
        }
    }
    return nodes;
}

Passwords::Nodes Passwords::reveal(Nodes nodes) const {
    const auto password_of = [this](const RedisNode& node) {
        if (node.password.starts_with(sealed)) {
            const std::string box = net::from_base64(node.password.substr(sealed.size()));
            for (const std::string& known : known_) {
                if (auto password = net::unseal(box, secret_for(node, known))) return *password;
            }
        } else if (!node.password.empty()) {
            return node.password;
        }
        const auto listed = by_server_.find(server_of(node));
        return listed == by_server_.end() ? node.password : listed->second;
    };
    for (RedisNode& node : nodes) node.password = password_of(node);
    return nodes;
}

}  // namespace levee::fleet
