#include "redis/monitor.hpp"

namespace levee::redis {

Monitor::Monitor(net::Loop& loop, Node& node, std::vector<Subscription> subscriptions)
    : loop_(loop), connection_(loop, node), subscriptions_(std::move(subscriptions)), closed_(loop) {
    connection_.on_message = [this](std::string_view channel, std::string_view message) {
        for (const Subscription& subscription : subscriptions_) {
            if (subscription.channel == channel) subscription.receive(message);
        }
    };
    connection_.on_close = [this] {
        if (std::exchange(subscribed_, false)) closed_.wake();
    };
}

Task<> Monitor::run() {
    Node& node = connection_.node();
    for (;;) {
        const bool was_subscribed = subscribed_;
        const bool answered = co_await probe();
        for (const Subscription& subscription : subscriptions_) {
            if (answered && !was_subscribed && subscription.subscribed) subscription.subscribed();
        }
        if (answered) node.reachable.recover();
        node.probed = true;
        // A connection that closes is replaced at once; a node that is down is left in peace.
        if (answered) {
            co_await closed_.wait(node.settings.probe_every);
        } else {
            co_await loop_.sleep(node.settings.probe_every);
        }
    }
}

Task<bool> Monitor::probe() {
    std::vector<Answer> answers;
    if (!subscribed_) {
        for (const Subscription& wanted : subscriptions_)
            answers.push_back(connection_.send("SUBSCRIBE", wanted.channel));
    }
    answers.push_back(connection_.send("PING"));
    bool answered = true;
    for (Answer& answer : answers) {
        const Reply reply = co_await answer;
        if (reply.is_error()) connection_.node().reachable.fail(reply.text());
        answered = answered && reply.ok();
    }
    subscribed_ = answered;
    co_return answered;
}

}  // namespace levee::redis
