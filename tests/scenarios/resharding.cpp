#include "kit/resharding.hpp"

#include "kit/scenario.hpp"

using namespace kit;

namespace {

std::string each_state() {
    return GENERATE(as<std::string>(), "syncing", "switching");
}

void grow_and_shrink(Deployment& fleet) {
    const Proxy other = fleet.start_proxy();
    Load load = fleet.load(other);

    fleet.change_to("abcd");
    REQUIRE(outcome(fleet.first) == "completed");
    fleet.change_to("bcd");
    REQUIRE(outcome(fleet.first) == "completed");
    await_ring(other, "/version", "7");
    fleet.ring.named("a").kill();

    CHECK(load.finish().empty());
    CHECK(members(other) == "bcd");
    CHECK(fleet.refetched(other) == 0);
    CHECK(fleet.refetched(fleet.start_proxy()) == 0);
}

/// Changes the site, and purges the pages whose numbers begin with 1 and this digit. Returns ten of them.
std::vector<std::string> purge_some(Deployment& fleet, const std::string& digit) {
    fleet.origin.change();
    REQUIRE(purge(fleet.first, R"("prefixes": ["/page/1)" + digit + R"("])") == 200);
    return numbered("/page/1" + digit, 10);
}

/// A proxy without etcd, whose file names a and b at first. They hold 100 pages.
struct Reloadable {
    explicit Reloadable(const std::string& fallback_for)
        : settings(memory_off + long_touch + "resharding: {fallback_for: " + fallback_for + "}\n"),
          proxy({"--config", write_file("ab"), "--origin", origin.url(), "--listen", "127.0.0.1:0", "--admin",
                 "127.0.0.1:0"}) {
        get_each(proxy, pages);
        ring.await_entries(pages.size());
    }

    std::string write_file(const std::string& names) {
        std::string file = settings + "redis:\n  timeout: 10s\n  nodes:\n";
        for (const Node& node : nodes_of(ring, names))
            file += "  - {name: " + node.name + ", url: '" + node.url + "'}\n";
        return folder.write("levee.yaml", file);
    }

    void reload(const std::string& names) {
        write_file(names);
        REQUIRE(post(proxy, "/reload").status == 200);
    }

    const std::string settings;
    const std::vector<std::string> pages = numbered("/", 100);
    Site origin;
    Ring ring{3};
    Scratch folder;
    Proxy proxy;
};

}  // namespace

TEST_CASE("a ring grows, and then loses another node, without an error or a fetch", "[resharding]") {
    Deployment fleet;
    grow_and_shrink(fleet);
}

TEST_CASE("a ring of 10,000 keys grows and shrinks without an error or a fetch", "[.][full][resharding]") {
    Deployment fleet(quick_change, 10'000);
    grow_and_shrink(fleet);
}

TEST_CASE("a node with more weight takes more keys, which keep their remaining life", "[resharding]") {
    Deployment fleet;
    Redis& heavy = fleet.ring.named("a");
    Nodes nodes = nodes_of(fleet.ring, "abc");
    nodes[0].weight = 3;

    REQUIRE(put_ring(fleet.first, nodes).status == 202);

    CHECK(outcome(fleet.first) == "completed");
    CHECK(heavy.entries().size() > 150);
    CHECK(fleet.refetched(fleet.first) == 0);
    for (const std::string& key : fleet.ring.named("b").entries()) {
        const auto end_on = [&](const Redis& node) {
            return std::stoll(node.command({"PEXPIRETIME", key}).text);
        };
        // A life is sent as a duration, so it grows by the time on the way. Jitter spreads them over 100 s.
        if (end_on(heavy) > 0) CHECK(std::abs(end_on(heavy) - end_on(fleet.ring.named("b"))) < 5000);
    }
}

TEST_CASE("every node can be replaced in one change", "[resharding]") {
    Deployment fleet;
    Load load = fleet.load(fleet.first);

    fleet.change_to("de");

    REQUIRE(outcome(fleet.first) == "completed");
    for (const char* name : {"a", "b", "c"}) fleet.ring.named(name).kill();
    CHECK(load.finish().empty());
    CHECK(fleet.refetched(fleet.start_proxy()) == 0);
}

TEST_CASE("a dead node can be removed, and only its keys are fetched again", "[resharding]") {
    Deployment fleet;
    const std::size_t lost = fleet.ring.named("b").entries().size();
    fleet.ring.named("b").kill();
    fleet.first.await_node_down("b");

    fleet.change_to("ac");

    CHECK(outcome(fleet.first) == "completed");
    CHECK(members(fleet.first) == "ac");
    CHECK(fleet.refetched(fleet.first) == lost);
}

TEST_CASE("removing a dead node restores the copies that it held", "[resharding]") {
    Site origin;
    const Etcd etcd;
    Ring ring(3);
    const Proxy proxy(origin, ring.nodes(),
                      short_touch + quick_change + etcd.settings() + "redis: {copies: 2}");
    get_each(proxy, numbered("/", 100));
    ring.await_entries(200);
    ring.named("b").kill();
    proxy.await_node_down("b");

    REQUIRE(put_ring(proxy, nodes_of(ring, "ac")).status == 202);

    CHECK(outcome(proxy) == "completed");
    for (const char* name : {"a", "c"}) CHECK(ring.named(name).entries().size() == 100);
}

TEST_CASE("a change rolls back by itself when its new node dies", "[resharding]") {
    const std::string state = each_state();
    CAPTURE(state);
    Deployment fleet(stuck_in(state));
    Load load = fleet.load(fleet.first);
    fleet.change_to("abcd", state);

    fleet.ring.named("d").kill();

    CHECK(outcome(fleet.first) == "rolled back: node d is down");
    CHECK(load.finish().empty());
    CHECK(members(fleet.first) == "abc");
    CHECK(fleet.refetched(fleet.first) == 0);
}

TEST_CASE("a change rolls back by itself when its new node is emptied", "[resharding]") {
    Deployment fleet(stuck_in("switching"));
    Load load = fleet.load(fleet.first);
    fleet.change_to("abcd", "switching");

    fleet.ring.named("d").command({"FLUSHALL"});

    CHECK(outcome(fleet.first).starts_with("rolled back"));
    CHECK(load.finish().empty());
    CHECK(fleet.refetched(fleet.first) == 0);
}

TEST_CASE("a change rolls back by itself when too many reads fall back", "[resharding]") {
    Deployment fleet(stuck_in("switching"));
    fleet.change_to("d", "switching");
    const Redis& forgetful = fleet.ring.named("d");
    for (const std::string& key : forgetful.entries()) forgetful.command({"DEL", key});

    CHECK(fleet.refetched(fleet.first) == 0);

    CHECK(outcome(fleet.first) ==
          "rolled back: 100% of the reads of moved keys fell back to their old nodes");
}

TEST_CASE("a change rolls back by itself when its new node has no room", "[resharding]") {
    Deployment fleet;
    const Redis& full = fleet.ring.named("d");
    full.command({"CONFIG", "SET", "maxmemory", "1"});
    // Redis 8.8 then refuses subscriptions too, so the change fails before its copy does.
    const Reply flags = full.command({"COMMAND", "INFO", "SUBSCRIBE"}).items.at(0).items.at(2);
    const std::string why = std::ranges::contains(flags.items, std::string("denyoom"), &Reply::text)
                                ? "node d is down"
                                : "the new nodes do not keep what is copied to them";

    fleet.change_to("abcd");

    CHECK(outcome(fleet.first) == "rolled back: " + why);
    CHECK(fleet.refetched(fleet.first) == 0);
}

TEST_CASE("any proxy can roll a change back, and what was fetched meanwhile is kept", "[resharding]") {
    const std::string state = each_state();
    CAPTURE(state);
    Deployment fleet(stuck_in(state));
    fleet.change_to("abcd", state);
    const Proxy other = fleet.start_proxy(stuck_in(state));
    get_each(other, numbered("/new/", 40));
    await_fills(fleet.ring);

    CHECK(post(other, "/ring/rollback").status == 200);

    CHECK(outcome(fleet.first) == "rolled back: on command");
    fleet.ring.named("d").kill();
    CHECK(get_each(fleet.first, numbered("/new/", 40)).verdicts() == Tally{{redis_hit, 40}});
    CHECK(fleet.refetched(fleet.first) == 40);
}

TEST_CASE("another proxy finishes the change of a driver that is killed", "[resharding]") {
    const std::string state = each_state();
    CAPTURE(state);
    Deployment fleet(stuck_in(state));
    fleet.change_to("bcd", state);
    const Proxy successor = fleet.start_proxy();
    Load load = fleet.load(successor);

    fleet.first.kill();

    CHECK(outcome(successor) == "completed");
    fleet.ring.named("a").kill();
    CHECK(load.finish().empty());
    CHECK(fleet.refetched(successor) == 0);
}

TEST_CASE("purges from before, during and after a change hold however it ends", "[resharding][purge]") {
    const std::string state = each_state();
    const bool completes = GENERATE(true, false);
    CAPTURE(state, completes);
    Deployment fleet(stuck_in(state));
    const auto before = purge_some(fleet, "0");
    fleet.change_to("cde", state);
    const auto during = purge_some(fleet, "1");
    const Proxy successor = fleet.start_proxy();

    if (!completes) REQUIRE(post(successor, "/ring/rollback").status == 200);
    fleet.first.process().stop();
    REQUIRE(outcome(successor) == (completes ? "completed" : "rolled back: on command"));
    REQUIRE(purge_url(successor, "/page/120") == 200);

    const Proxy latecomer = fleet.start_proxy();
    for (const Proxy* proxy : {&latecomer, &successor}) {
        CHECK(get_each(*proxy, before).bodies() == Tally{{"v3", 10}});
        CHECK(get_each(*proxy, during).bodies() == Tally{{"v3", 10}});
        CHECK(proxy->get("/page/120").body == "v3");
    }
    CHECK(fleet.refetched(latecomer) == 23);  // With /page/10 and /page/11.
}

TEST_CASE("a node that gets its keys back does not serve what was invalidated meanwhile", "[resharding]") {
    Deployment fleet(quick_change + "hot_keys: {copies: 1}\n", 60);
    fleet.change_to("abcd");
    REQUIRE(outcome(fleet.first) == "completed");
    fleet.origin.change();
    for (const std::string& page : fleet.pages) REQUIRE(fleet.first.ask({"POST", page}).status < 400);

    fleet.change_to("abc");

    REQUIRE(outcome(fleet.first) == "completed");
    const Tally bodies = get_each(fleet.first, fleet.pages).bodies();
    CHECK(bodies.size() == 1);
    CHECK_FALSE(bodies.contains("v1"));
}

TEST_CASE("a purge holds on new nodes even if its entries come back", "[resharding][purge]") {
    Deployment fleet;
    std::map<std::string, std::string> dumps;
    const Redis& old = fleet.ring.named("a");
    for (const std::string& key : old.entries()) dumps[key] = old.command({"DUMP", key}).text;
    fleet.origin.change();
    REQUIRE(purge(fleet.first, R"("tags": ["page"])") == 200);
    fleet.ring.await_entries(0);
    for (const auto& [key, dump] : dumps) old.command({"RESTORE", key, "600000", dump});

    fleet.change_to("de");

    REQUIRE(outcome(fleet.first) == "completed");
    CHECK(get_each(fleet.start_proxy(), fleet.pages).bodies() == Tally{{"v2", fleet.pages.size()}});
}

TEST_CASE("a POST during a change drops the page from both rings", "[resharding]") {
    Deployment fleet(stuck_in("switching"));
    fleet.change_to("de", "switching");

    fleet.first.ask({.method = "POST", .target = "/page/7"});

    fleet.ring.await_entries(2 * (fleet.pages.size() - 1));
    REQUIRE(post(fleet.first, "/ring/rollback").status == 200);
    CHECK(fleet.first.get("/page/7").body == "v2");
}

TEST_CASE("a proxy that is paused through a whole change serves nothing that was purged",
          "[resharding][purge]") {
    Deployment fleet;
    Proxy sleeper(fleet.origin, nodes_of(fleet.ring, "abc"),
                  brief_touch + fleet.etcd.settings() + quick_change);
    get_each(sleeper, fleet.pages);
    sleeper.process().freeze();
    fleet.change_to("de");
    REQUIRE(outcome(fleet.first) == "completed");
    const auto purged = purge_some(fleet, "0");
    // It can learn of the change only from the nodes that it knows.
    fleet.etcd.kill();

    sleeper.process().resume();

    CHECK(eventually([&] { return contains(sleeper.process().log(), "etcd fails"); }));
    CHECK(get_each(sleeper, purged).bodies() == Tally{{"v2", 10}});
    fleet.etcd.start();
    await_ring(sleeper, "/version", "4");
    CHECK(members(sleeper) == "de");
}

TEST_CASE("a change that cannot work is refused with the reason", "[resharding]") {
    Deployment fleet(stuck_in("syncing"));
    const auto refusal = [](const Response& answer) {
        return std::to_string(answer.status) + " " + text(json_of(answer).at("error"));
    };
    const auto refusal_of = [&](const std::string& names) {
        return refusal(put_ring(fleet.first, nodes_of(fleet.ring, names)));
    };
    fleet.ring.named("e").kill();

    CHECK(refusal_of("") == "400 a ring needs at least one node");
    CHECK(refusal_of("aab").starts_with("400 "));
    CHECK(refusal_of("cba") == "409 these are the ring's nodes already");
    CHECK(refusal_of("abce") == "409 node e cannot be used: Connection refused");
    CHECK(refusal(post(fleet.first, "/ring/rollback")) == "409 no change is under way");
    CHECK(ring_says(fleet.first, "/version") == "1");

    fleet.change_to("abcd");
    CHECK(refusal_of("ab") == "409 another change is syncing: wait for it, or roll it back");
}

TEST_CASE("without etcd, a reload moves the keys that are read, and another undoes it", "[resharding]") {
    Reloadable site("10m");
    CHECK(contains(put_ring(site.proxy, site.ring.nodes()).body, "there is no etcd"));

    site.reload("c");

    site.proxy.await_node_up("c");
    CHECK(ring_says(site.proxy, "/state") == "switching");
    CHECK(get_each(site.proxy, site.pages).verdicts() == Tally{{redis_hit, 100}});
    site.ring.named("c").await_entries(100);

    site.reload("ab");
    CHECK(outcome(site.proxy) == "rolled back: by a reload");
}

TEST_CASE("without etcd, an old node is let go after the set period", "[resharding]") {
    Reloadable site("100ms");

    site.reload("a");

    CHECK(outcome(site.proxy) == "completed");
    CHECK(members(site.proxy) == "a");
    CHECK(get_each(site.proxy, site.pages).verdicts()[stored] == site.ring.named("b").entries().size());
}
