#include "kit/cluster.hpp"

#include "kit/resharding.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

/// Of the first master, and around that of its purge log.
void move_slots(const Cluster& cluster, std::size_t count) {
    const std::size_t first = 2730 - count / 2;
    for (std::size_t slot = first; slot < first + count; ++slot) {
        cluster.open_move(slot);
        cluster.move_keys(slot);
        cluster.close_move(slot);
    }
}

/// Until the other masters know that the first has been replaced.
void await_failover(Cluster& cluster) {
    for (std::size_t master = 1; master < Cluster::masters; ++master) {
        REQUIRE(eventually([&] {
            const Reply first_range = cluster[master].command({"CLUSTER", "SLOTS"}).items.at(0);
            return first_range.items.at(2).items.at(1).text != std::to_string(cluster[0].port().number());
        }));
    }
}

/// A cluster that holds every page of a site.
struct Filled {
    explicit Filled(std::size_t page_count = 300) : pages(numbered("/page/", page_count)) {
        get_each(proxy, pages);
        cluster.await_entries(page_count);
    }

    Proxy start_proxy(std::size_t seed) {
        return Proxy(origin, memory_off + brief_touch + cluster.settings(seed));
    }

    bool all_hit(const Proxy& asked) const {
        const Tally verdicts = get_each(asked, pages).verdicts();
        UNSCOPED_INFO(Catch::StringMaker<Tally>::convert(verdicts));
        return verdicts == Tally{{redis_hit, pages.size()}};
    }

    void check_quiet_move(std::size_t slots) {
        const std::size_t before = cluster[1].entries().size();
        Load load(proxy, pages);

        move_slots(cluster, slots);

        CHECK(load.finish().empty());
        CHECK(cluster[1].entries().size() > before);
        CHECK(all_hit(start_proxy(2)));
        CHECK(origin.fetches() == pages.size());
    }

    const std::vector<std::string> pages;
    Site origin;
    Cluster cluster;
    Proxy proxy = start_proxy(0);
};

}  // namespace

TEST_CASE_METHOD(Filled, "any member of a cluster will do as its seed", "[cluster]") {
    for (const std::size_t seed : {std::size_t{2}, Cluster::replica}) CHECK(all_hit(start_proxy(seed)));

    CHECK(ring_says(proxy, "/source") == "cluster");
    CHECK(admin_json(proxy, "/ring").at("nodes").as_array().size() == Cluster::masters);
    CHECK(contains(put_ring(proxy, {cluster[0].node()}).body, "moves its own slots"));
    CHECK(contains(post(proxy, "/repair").body, "nothing to repair"));
}

TEST_CASE("moving 60 slots causes no error and no fetch", "[cluster]") {
    Filled(1000).check_quiet_move(60);
}

TEST_CASE("moving 2,000 slots causes no error and no fetch", "[.][full][cluster]") {
    Filled(10'000).check_quiet_move(2000);
}

TEST_CASE_METHOD(Filled, "a page is found at every step of its slot's move", "[cluster]") {
    const std::size_t slot =
        std::stoul(cluster[0].command({"CLUSTER", "KEYSLOT", cluster[0].entries().at(0)}).text);
    const auto has_said = [&](std::size_t member, const std::string& code) {
        return contains(cluster[member].command({"INFO", "errorstats"}).text, "errorstat_" + code);
    };

    cluster.open_move(slot);
    CHECK(all_hit(proxy));
    cluster.move_keys(slot);
    CHECK(all_hit(proxy));
    CHECK(has_said(0, "ASK"));
    // Among misses, a lookup is a script over two keys, which the new master puts off.
    // It takes some misses to get there, so the page may be passed too early in the first round.
    for (int round = 0; round < 4 && !has_said(1, "TRYAGAIN"); ++round) {
        for (const std::string& page : pages) {
            proxy.get(page + "?new" + std::to_string(round));
            CHECK(proxy.get(page).verdict() == redis_hit);
        }
    }
    CHECK(has_said(1, "TRYAGAIN"));
    cluster.close_move(slot);
    CHECK(all_hit(proxy));

    CHECK(admin_json(proxy, "/health").at("status") == "ok");
}

TEST_CASE("a proxy with an old slot map follows MOVED", "[cluster]") {
    Site origin;
    Cluster cluster;
    const Proxy proxy(origin, memory_off + long_touch + "redis: {timeout: 10s, probe_every: 10m, cluster: '" +
                                  cluster[0].node().url + "'}");
    get_each(proxy, numbered("/", 30));
    cluster.await_entries(30);
    const std::size_t slot =
        std::stoul(cluster[0].command({"CLUSTER", "KEYSLOT", cluster[0].entries().at(0)}).text);

    cluster.open_move(slot);
    cluster.move_keys(slot);
    cluster.close_move(slot);

    CHECK(get_each(proxy, numbered("/", 30)).verdicts() == Tally{{redis_hit, 30}});
    CHECK(contains(cluster[0].command({"INFO", "errorstats"}).text, "errorstat_MOVED"));
}

TEST_CASE_METHOD(Filled, "a master fails over without an error, and its replica's pages are used",
                 "[cluster]") {
    Load load(proxy, numbered("/other/", 50));
    cluster.await_entries(pages.size() + 50);

    cluster.kill_master();
    proxy.await_node_down(cluster[0].port().address());
    cluster.promote_replica();

    REQUIRE(eventually([&] { return contains(members(proxy), cluster[Cluster::replica].port().address()); }));
    await_failover(cluster);
    REQUIRE(eventually([&] { return admin_json(proxy, "/health").at("status") == "ok"; }));
    CHECK(load.finish().empty());
    CHECK(all_hit(proxy));
    CHECK(purge_url(proxy, "/page/7") == 200);
}

TEST_CASE("a replica that missed a POST's drop does not bring the page back", "[cluster][invalidation]") {
    Filled filled(30);
    auto& [pages, origin, cluster, proxy] = filled;
    const std::vector<std::string> held = cluster[0].entries();
    REQUIRE_FALSE(held.empty());
    for (const std::string& key : held) cluster[0].command({"COPY", key, "kept:" + key});
    for (const std::string& page : pages) proxy.ask({.method = "POST", .target = page});
    for (const std::string& key : held) cluster[0].command({"RENAME", "kept:" + key, key});

    cluster.kill_master();
    cluster.promote_replica();
    await_failover(cluster);
    const std::string promoted = cluster[Cluster::replica].port().address();
    REQUIRE(eventually([&] { return contains(members(filled.proxy), promoted); }));
    proxy.await_node_up(promoted);

    CHECK(get_each(proxy, pages).bodies() == Tally{{"v31", 30}});
}

TEST_CASE_METHOD(Filled, "purges and POSTs reach every proxy of a cluster, also while its log moves",
                 "[cluster][purge]") {
    const Proxy remembering(origin, brief_touch + cluster.settings(1));
    get_each(remembering, pages);
    origin.change();

    REQUIRE(purge_url(proxy, "/page/1") == 200);
    move_slots(cluster, 2);
    REQUIRE(purge_url(proxy, "/page/2") == 200);

    CHECK(start_proxy(2).get("/page/1").body == "v2");
    CHECK(get_each(remembering, pages).bodies() == Tally{{"v1", 298}, {"v2", 2}});
    proxy.ask({.method = "POST", .target = "/page/3"});
    CHECK(eventually([&] { return remembering.get("/page/3").body == "v3"; }));
}

TEST_CASE("proxies of a cluster share one fetch, and spread a hot key over its masters", "[cluster][hot]") {
    Origin origin(cacheable());
    Cluster cluster;
    Fleet fleet(2, origin, {}, memory_off + long_touch + cluster.settings() + "hot_keys: {threshold: 20/s}");
    origin.hold();
    Crowd crowd(fleet[0], 5, "/");
    origin.await_fetches(1);
    crowd.add(fleet[1], 5, "/");
    fleet[1].await_metric("levee_lease_waiters", 1);

    origin.release();

    CHECK(crowd.collect().bodies() == Tally{{"hello", 10}});
    CHECK(eventually([&] {
        get_each(fleet[0], std::vector<std::string>(100, "/"));
        return !cluster[0].entries().empty() && !cluster[1].entries().empty() &&
               !cluster[2].entries().empty();
    }));
    CHECK(origin.fetches() == 1);
}
