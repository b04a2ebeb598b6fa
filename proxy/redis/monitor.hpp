#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "net/signal.hpp"
#include "redis/connection.hpp"

namespace levee::redis {

struct Subscription {
    std::string channel;
    std::function<void(Node& from, std::string_view message)> receive;
    std::function<void(Node&)> subscribed;  ///< Each time it begins: messages before that were missed.
};

/// One prober for each node in use, which also receives its messages. A node counts as up only while its
/// monitor is subscribed to it, so nobody waits for a message that cannot arrive. It all runs on one loop.
class Monitors {
public:
    Monitors(net::Loop& loop, std::vector<Subscription> subscriptions);
    ~Monitors();

    /// From now on, these and no others.
    void watch(std::span<Node* const> nodes);

private:
    class Monitor;

    net::Loop& loop_;
    const std::vector<Subscription> subscriptions_;
    std::map<Node*, std::unique_ptr<Monitor>> monitors_;
};

}  // namespace levee::redis
