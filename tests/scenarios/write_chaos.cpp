#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <random>
#include <thread>

#include "kit/scenario.hpp"
#include "kit/writes.hpp"

using namespace kit;
using Clock = std::chrono::steady_clock;

namespace {

/// Clients that like two posts and send events, through whichever proxy is there.
class Load {
public:
    struct Likes {
        std::atomic<std::size_t> accepted = 0;
        std::atomic<std::size_t> unknown = 0;
    };

    std::array<std::atomic<std::uint16_t>, 2> ports{};
    std::array<Likes, 2> posts;

    static std::string path_of(std::size_t post) { return "/posts/" + std::to_string(post) + "/likes"; }

    void start() {
        while (clients_.size() < 8) clients_.emplace_back(std::bind_front(&Load::run, this));
    }

    void await_more_likes() const {
        const std::size_t goal = posts[0].accepted + 100;
        REQUIRE(eventually([&] { return posts[0].accepted >= goal; }));
    }

    /// Returns the events that got 202.
    std::vector<std::string> stop() {
        clients_.clear();
        return events_;
    }

private:
    /// 504 stands for every unknown outcome, and 503 for a request that was never sent.
    static int status_of(std::uint16_t port, const Request& request) {
        std::optional<Client> client;
        try {
            return client.emplace(Endpoint(port)).ask(request).status;
        } catch (const std::exception&) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));  // Leaves the CPU to the restart.
            return client ? 504 : 503;
        }
    }

    void run(const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            const std::size_t number = sent_++;
            const std::uint16_t port = ports[number % 2];
            if (number % 7 == 0) {
                const std::string event = std::to_string(number);
                if (status_of(port, {"POST", "/events", {}, event}) != 202) continue;
                const std::lock_guard lock(mutex_);
                events_.push_back(event);
            } else {
                const std::size_t post = number / 2 % 2;
                const int status = status_of(port, {"POST", path_of(post)});
                posts[post].accepted += status == 202;
                posts[post].unknown += status == 504;
            }
        }
    }

    std::atomic<std::size_t> sent_ = 0;
    std::mutex mutex_;
    std::vector<std::string> events_;
    std::vector<std::jthread> clients_;
};

}  // namespace

TEST_CASE("no accepted write is lost or counted twice while proxies and nodes are killed", "[writes][busy]") {
    Ledger ledger;
    Origin origin([&](Exchange& exchange) {
        const Response response = ledger.apply(exchange.request);
        if (exchange.number % 5 == 0) return exchange.reset();
        exchange.respond(response);
    });
    std::array nodes{Redis(durable("a")), Redis(durable("b"))};
    const std::string defaults =
        writing_to({nodes[0].node(), nodes[1].node()},
                   "{path: '/posts/{id}/likes', counter: /internal/likes}, " + events_route(), "timeout: 4s");
    std::array<std::optional<Proxy>, 2> proxies;
    Load load;
    const auto restart_proxy = [&](std::size_t index) {
        if (proxies[index]) proxies[index]->kill();
        load.ports[index] = proxies[index].emplace(origin, defaults).port();
    };
    for (const std::size_t index : {0U, 1U}) restart_proxy(index);

    load.start();
    std::mt19937 dice(std::random_device{}());
    std::size_t kills = 0;
    for (const auto end = Clock::now() + std::chrono::seconds(8); Clock::now() < end || kills < 4; ++kills) {
        load.await_more_likes();
        kills % 2 == 0 ? restart_proxy(dice() % 2) : nodes[dice() % 2].restart();
    }
    const auto last_kill = Clock::now();
    const std::vector<std::string> events = load.stop();
    for (const Redis& node : nodes)
        proxies[0]->await_metric(labelled("levee_write_node_up", "node", node.name()), 1);
    await_delivery(*proxies[0]);

    const double seconds = std::chrono::duration<double>(Clock::now() - last_kill).count();
    CAPTURE(kills, events.size());
    CHECK(seconds < 20);
    for (const std::size_t post : {0U, 1U}) {
        const std::size_t total = ledger.total(Load::path_of(post));
        CHECK(total >= load.posts[post].accepted.load());
        CHECK(total <= load.posts[post].accepted + load.posts[post].unknown);
        CHECK(proxies[0]->get(Load::path_of(post)).body == "{\"count\": " + std::to_string(total) + "}\n");
    }
    const Tally arrived = ledger.events();
    CHECK_FALSE(events.empty());
    CHECK(std::ranges::all_of(events, [&](const std::string& event) { return arrived.contains(event); }));
    CHECK_FALSE(ledger.saw_changed_retry());
    CHECK(proxies[0]->metric("levee_write_dead_letters") == 0);
}
