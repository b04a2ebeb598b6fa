#include "kit/link.hpp"

#include <functional>
#include <system_error>
#include <thread>

namespace kit {

Link::Link(const Redis& redis) : redis_(redis), server_(std::bind_front(&Link::relay, this)) {
    flow_.open();
}

Node Link::node() const {
    Node node = redis_.node();
    node.url.resize(node.url.size() - redis_.port().address().size());
    node.url += server_.port().address();
    return node;
}

void Link::heal() {
    flow_.open();
    server_.start();
}

void Link::relay(Socket& near, const std::stop_token& stop) try {
    Socket far = Socket::connect(redis_.port().number());
    const std::stop_callback wake(stop, [&] { far.shut_down(); });
    const std::jthread replies([&] { pump(far, near, stop); });
    pump(near, far, stop);
} catch (const std::system_error&) {
    near.reset_on_close();  // The node is down, and this is the nearest thing to its refusal.
}

void Link::pump(Socket& from, Socket& to, const std::stop_token& stop) {
    for (;;) {
        const std::string bytes = from.read_some();
        if (!flow_.pass(stop) || bytes.empty() || !to.write(bytes)) break;
    }
    to.finish_writing();
}

}  // namespace kit
