#include "kit/json.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

// A threshold that a sanitized proxy on a busy machine still reaches.
const std::string settings = "{memory: {size: 0}, hot_keys: {threshold: 20/s}}";

Responses hammer(Client& client, std::size_t requests) {
    Responses responses;
    while (responses.size() < requests) responses.push_back(client.get("/hot"));
    return responses;
}

/// Asks for /hot until three nodes hold it, and returns them.
std::vector<Redis*> heat(const Proxy& proxy, Ring& ring) {
    Client client(proxy);
    REQUIRE(eventually([&] {
        hammer(client, 100);
        return ring.holders().size() == 3;
    }));
    return ring.holders();
}

/// By node, for the nodes that have had any.
Tally reads(const Proxy& proxy, Ring& ring) {
    Tally counts;
    for (const Redis& redis : ring) {
        const std::size_t count = proxy.metric(labelled("levee_redis_reads_total", "node", redis.name()));
        if (count > 0) counts[redis.name()] = count;
    }
    return counts;
}

boost::json::array hot_keys(const Proxy& proxy) {
    return admin_json(proxy, "/hot-keys").at("keys").as_array();
}

}  // namespace

TEST_CASE("no node serves over 45% of a hot key's reads", "[hot]") {
    Origin origin(cacheable());
    Ring ring(5);
    Proxy proxy(origin, ring.nodes(), settings);
    Client client(proxy);
    REQUIRE(eventually([&] {
        hammer(client, 100);
        return reads(proxy, ring).size() == 3;
    }));
    Tally before = reads(proxy, ring);

    CHECK(hammer(client, 600).verdicts() == Tally{{redis_hit, 600}});

    std::size_t total = 0;
    for (const auto& [node, count] : reads(proxy, ring)) {
        CHECK(count - before[node] <= 600 * 45 / 100);
        total += count - before[node];
    }
    CHECK(total >= 600);
    CHECK(origin.fetches() == 1);
}

TEST_CASE("killing any two of a hot key's three nodes causes no fetch and no error", "[hot]") {
    const std::size_t survivor = GENERATE(0U, 1U, 2U);
    Origin origin(cacheable("hello"));
    Ring ring(5);
    Proxy proxy(origin, ring.nodes(), settings);
    const auto holders = heat(proxy, ring);

    for (Redis* holder : holders) {
        if (holder != holders[survivor]) holder->kill();
    }

    Client client(proxy);
    CHECK(hammer(client, 200).bodies() == Tally{{"hello", 200}});
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a missing hot copy is refilled from another and not from the origin", "[hot]") {
    Origin origin(cacheable());
    Ring ring(5);
    Proxy proxy(origin, ring.nodes(), settings);

    for (Redis* holder : heat(proxy, ring)) {
        holder->command({"DEL", holder->entries().at(0)});
        heat(proxy, ring);
    }
    CHECK(origin.fetches() == 1);
}

TEST_CASE("a key that is hot in memory is copied and listed with its nodes", "[hot]") {
    Origin origin(cacheable());
    Ring ring(5);
    Proxy proxy(origin, ring.nodes(), "hot_keys: {threshold: 20/s}");
    Tally holders;
    for (const Redis* holder : heat(proxy, ring)) ++holders[holder->name()];

    const Json hottest = hot_keys(proxy).at(0);

    Tally listed;
    for (const Json& node : hottest.at("nodes").as_array()) ++listed[text(node)];
    CHECK(text(hottest.at("url")) == "http://" + site + "/hot");
    CHECK(number(hottest.at("rate")) > 0);
    CHECK(listed == holders);
}

TEST_CASE("a key that has cooled goes back to its owner alone", "[hot]") {
    Origin origin(cacheable());
    Ring ring(5);
    Proxy proxy(origin, ring.nodes(), "{memory: {size: 0}, hot_keys: {threshold: 20/s, cool_after: 1s}}");
    heat(proxy, ring);

    CHECK(eventually([&] { return hot_keys(proxy).empty(); }));
    CHECK(eventually([&] { return ring.holders().size() == 1; }));
    CHECK(proxy.get("/hot").verdict() == redis_hit);
}
