#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "net/signal.hpp"
#include "redis/connection.hpp"

namespace levee::redis {

struct Subscription {
    std::string channel;
    std::function<void(std::string_view message)> receive;
    std::function<void()> subscribed;  ///< Each time it begins: messages before that were missed.
};

/// A node's one prober, which also receives its messages. A node counts as up only while this is subscribed
/// to it, so nobody waits for a message that cannot arrive.
class Monitor {
public:
    Monitor(net::Loop& loop, Node& node, std::vector<Subscription> subscriptions);

    Task<> run();

private:
    Task<bool> probe();

    net::Loop& loop_;
    Connection connection_;
    std::vector<Subscription> subscriptions_;
    bool subscribed_ = false;
    net::Signal closed_;
};

}  // namespace levee::redis
