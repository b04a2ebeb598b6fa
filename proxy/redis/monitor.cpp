#include "redis/monitor.hpp"

#include <algorithm>

namespace levee::redis {

class Monitors::Monitor {
public:
    Monitor(net::Loop& loop, Node& node, const std::vector<Subscription>& subscriptions)
        : loop_(loop), node_(node), connection_(loop, node), subscriptions_(subscriptions), due_(loop) {
        connection_.on_message = [this](std::string_view channel, std::string_view message) {
            for (const Subscription& subscription : subscriptions_) {
                if (subscription.channel == channel) subscription.receive(node_, message);
            }
        };
        // A connection that closes is replaced at once.
        connection_.on_close = [this] {
            if (std::exchange(subscribed_, false)) due_.wake();
        };
    }

    void set_wanted(bool wanted) {
        if (std::exchange(wanted_, wanted) != wanted) due_.wake();
    }

    Task<> run() {
        for (;;) {
            if (!wanted_) {
                node_.probed = false;
                connection_.close_if_idle();
                co_await due_.wait(net::Signal::forever);
                continue;
            }
            const bool answered = co_await probe();
            if (answered) node_.reachable.recover();
            node_.probed = true;
            if (answered) {
                co_await due_.wait(node_.settings.probe_every);
            } else {
                co_await loop_.sleep(node_.settings.probe_every);
            }
        }
    }

private:
    Task<bool> probe() {
        const bool subscribes = !subscribed_;
        std::vector<Answer> answers;
        for (const Subscription& wanted : subscriptions_) {
            if (subscribes) answers.push_back(connection_.send("SUBSCRIBE", wanted.channel));
        }
        answers.push_back(connection_.send("PING"));
        bool answered = true;
        for (Answer& answer : answers) {
            const Reply reply = co_await answer;
            if (reply.is_error()) node_.reachable.fail(reply.text());
            answered = answered && reply.ok();
        }
        subscribed_ = answered;
        for (const Subscription& subscription : subscriptions_) {
            if (answered && subscribes && subscription.subscribed) subscription.subscribed(node_);
        }
        co_return answered;
    }

    net::Loop& loop_;
    Node& node_;
    Connection connection_;
    const std::vector<Subscription>& subscriptions_;
    net::Signal due_;
    bool wanted_ = true;
    bool subscribed_ = false;
};

Monitors::Monitors(net::Loop& loop, std::vector<Subscription> subscriptions)
    : loop_(loop), subscriptions_(std::move(subscriptions)) {}

Monitors::~Monitors() = default;

void Monitors::watch(std::span<Node* const> nodes) {
    for (Node* node : nodes) {
        std::unique_ptr<Monitor>& monitor = monitors_[node];
        if (monitor) continue;
        monitor = std::make_unique<Monitor>(loop_, *node, subscriptions_);
        loop_.spawn(monitor->run());
    }
    for (const auto& [node, monitor] : monitors_) monitor->set_wanted(std::ranges::contains(nodes, node));
}

}  // namespace levee::redis
