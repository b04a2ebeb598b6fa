#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "kit/purging.hpp"
#include "kit/scenario.hpp"

using namespace kit;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t sections = 32;
constexpr std::size_t pages_a_section = 4;
constexpr std::size_t page_count = sections * pages_a_section;
constexpr std::size_t purges_in_flight_a_proxy = 24;
constexpr std::size_t readers_a_proxy = 2;

std::string section_of(std::size_t page) {
    return "s" + std::to_string(page / pages_a_section);
}

std::string target_of(std::size_t page) {
    return "/" + section_of(page) + "/" + std::to_string(page);
}

/// A purge, and the pages that it matches.
struct Edit {
    std::string order;
    std::size_t first;
    std::size_t count;
};

Edit random_edit(std::minstd_rand& random) {
    const std::size_t page = random() % page_count;
    const std::size_t section = page - page % pages_a_section;
    const std::string soft = random() % 5 == 0 ? R"(, "soft": true)" : "";
    // Wide purges are the rarer ones, or no entry would live long enough to be served stale.
    const std::size_t kind = random() % 200;
    if (kind == 0) return {R"("all": true)" + soft, 0, page_count};
    if (kind < 20)
        return {R"("prefixes": ["/)" + section_of(page) + R"(/"])" + soft, section, pages_a_section};
    if (kind < 40) return {R"("tags": [")" + section_of(page) + R"("])" + soft, section, pages_a_section};
    return {R"("urls": [")" + std::string(kind % 2 == 0 ? "http://site.test" : "") + target_of(page) +
                R"("])" + soft,
            page, 1};
}

/// Editors that change pages and purge them, and readers that hold each response against the purges that had
/// answered 200 when they asked.
class Race {
public:
    Origin origin{[this](Exchange& exchange) { serve(exchange); }};
    std::atomic<std::size_t> purges = 0;
    std::atomic<std::size_t> hits = 0;

    /// They run until the result is destroyed.
    std::list<std::jthread> start(const std::deque<Proxy>& proxies) {
        std::list<std::jthread> threads;
        const auto repeat = [&](const Endpoint& endpoint, void (Race::*step)(Client&, std::minstd_rand&)) {
            threads.emplace_back(
                [this, &endpoint, step, seed = threads.size() + 1](const std::stop_token& stop) {
                    try {
                        Client client(endpoint);
                        std::minstd_rand random(seed);
                        while (!stop.stop_requested() && !over_) (this->*step)(client, random);
                        over_ = true;
                    } catch (const std::exception& error) {
                        note(error.what());
                    }
                });
        };
        for (const Proxy& proxy : proxies) {
            for (std::size_t i = 0; i < purges_in_flight_a_proxy; ++i) repeat(proxy.admin(), &Race::edit);
            for (std::size_t i = 0; i < readers_a_proxy; ++i) repeat(proxy, &Race::read);
        }
        return threads;
    }

    /// Slow progress is no failure; none is.
    void await_purges(std::size_t count) const {
        for (std::size_t seen = purges; seen < count; seen = purges) {
            REQUIRE(eventually([&] { return purges > seen; }));
        }
    }

    Tally faults() {
        const std::scoped_lock lock(mutex_);
        return faults_;
    }

private:
    void serve(Exchange& exchange) {
        const std::string& target = exchange.request.target;
        const std::size_t page = std::stoul(target.substr(target.rfind('/') + 1));
        const Response response = versioned(exchange.request, std::to_string(current_.at(page)) + target);
        exchange.respond(response.with("Surrogate-Key", section_of(page)));
    }

    void edit(Client& admin, std::minstd_rand& random) {
        const auto [order, first, count] = random_edit(random);
        std::vector<std::size_t> versions;
        for (std::size_t page = first; page < first + count; ++page) versions.push_back(++current_[page]);
        const int status = admin.ask(purge_order(order)).status;
        if (status == 202) return;
        if (status != 200) return note("a purge answered " + std::to_string(status));
        const std::scoped_lock lock(mutex_);
        for (std::size_t i = 0; i < count; ++i)
            owed_[first + i] = std::max(owed_[first + i].load(), versions[i]);
        ++purges;
    }

    void read(Client& client, std::minstd_rand& random) {
        // Most reads go to a few pages, so that those are in the cache whenever a purge comes.
        const std::size_t page = random() % (random() % 4 == 0 ? page_count : 2 * pages_a_section);
        const std::size_t owed = owed_[page];
        const Response response = client.get(target_of(page));
        if (response.status != 200 || !response.complete || !response.body.ends_with(target_of(page))) {
            note("an error or a wrong body: " + response.verdict());
        } else if (std::stoul(response.body) < owed) {
            note("older than a purge: " + response.verdict());
        } else if (response.verdict().starts_with("hit")) {
            ++hits;
        }
    }

    void note(const std::string& fault) {
        const std::scoped_lock lock(mutex_);
        ++faults_[fault];
    }

    std::array<std::atomic<std::size_t>, page_count> current_{};
    std::array<std::atomic<std::size_t>, page_count> owed_{};  ///< The oldest version that may be served.
    std::atomic<bool> over_ = false;
    std::mutex mutex_;
    Tally faults_;
};

}  // namespace

// No fault keeps a proxy from a majority for long: one that is out of touch may serve what it fetched lately.
TEST_CASE("readers race 10,000 purges while nodes freeze, restart empty and are cut off", "[purge][busy]") {
    Race race;
    Ring ring(3);
    std::deque<Links> links;
    std::deque<Proxy> proxies;
    const std::string settings = "purge: {in_touch_for: 4s}\nredis: {timeout: 1s, lease: 1s}\n";
    for (const std::string& tiers : {std::string(), std::string(), memory_off}) {
        proxies.emplace_back(race.origin, links.emplace_back(ring).nodes(), settings + tiers);
    }
    const auto a_while = [] { std::this_thread::sleep_for(500ms); };
    const auto more_purges = [&](std::size_t count) { race.await_purges(race.purges + count); };
    for (std::size_t index = 0; index < 3; ++index) links[index][index].cut();
    std::list<std::jthread> threads = race.start(proxies);
    more_purges(500);

    // Each proxy lacks one node already. When two of them lose another, they have none in common.
    for (std::size_t node = 0; node < 3; ++node) {
        for (const std::size_t proxy : {node + 1, node + 2}) links[proxy % 3][node].cut();
        a_while();
        for (const std::size_t proxy : {node + 1, node + 2}) links[proxy % 3][node].heal();
        more_purges(500);
    }
    for (Links& each : links) each.heal();
    for (Redis& node : ring) {
        node.freeze();
        more_purges(500);
        node.resume();
        more_purges(200);
        node.restart();
        more_purges(1500);
    }
    race.await_purges(10'000);
    threads.clear();

    CHECK(race.faults() == Tally{});
    CHECK(race.hits > 100);
}
