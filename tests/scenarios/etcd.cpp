#include "kit/resharding.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

/// What /health has against etcd, once it has anything.
std::string complaint(const Proxy& proxy) {
    Json health;
    REQUIRE(eventually([&] {
        health = admin_json(proxy, "/health");
        return health.at("etcd").at("up") == false;
    }));
    CHECK(health.at("status") == "degraded");
    return text(health.at("etcd").at("error"));
}

/// A ring of one node, as format 1 stores it.
std::string document(int version, const Redis& node) {
    return R"({"format":1,"lineage":7,"version":)" + std::to_string(version) +
           R"(,"state":"active","nodes":[{"name":")" + node.name() + R"(","host":"127.0.0.1","port":)" +
           std::to_string(node.port().number()) +
           R"(,"tls":false,"user":"","password":"","database":0,"weight":1}],"next":[],"epochs":{},)"
           R"("last_change":""})";
}

/// An origin and two nodes, for a proxy whose file names the first.
struct Backends {
    Proxy start_proxy(const std::string& settings) {
        return {origin, nodes_of(ring, "a"), short_touch + quick_change + settings};
    }

    void check_grows(const Proxy& asked, const Proxy& watching) const {
        // etcd may be electing a leader, or may just have returned.
        REQUIRE(eventually([&] { return put_ring(asked, ring.nodes()).status != 503; }));
        await_ring(watching, "/last_change", "completed");
        CHECK(members(watching) == "ab");
    }

    Site origin;
    Ring ring{2};
};

}  // namespace

TEST_CASE_METHOD(Backends, "the ring in etcd counts, and the file's only seeds it", "[etcd]") {
    const Etcd etcd;
    const Proxy seeder = start_proxy(etcd.settings());

    const Proxy later(origin, nodes_of(ring, "b"), etcd.settings());

    CHECK(members(later) == "a");
    CHECK(ring_says(later, "/source") == "etcd");
}

TEST_CASE_METHOD(Backends, "a stored ring of format 1 is followed, and a later format is not", "[etcd]") {
    const Etcd etcd;
    etcd.put("/levee/ring", document(5, ring[1]));
    const Proxy proxy = start_proxy(etcd.settings());
    CHECK(members(proxy) == "b");

    etcd.put("/levee/ring", R"({"format":2})");

    CHECK(complaint(proxy) == "it is damaged, or from a later release");
    CHECK(put_ring(proxy, ring.nodes()).status == 503);
    CHECK(members(proxy) == "b");
    CHECK(etcd.get("/levee/ring") == R"({"format":2})");
}

TEST_CASE_METHOD(Backends, "an etcd that has lost its data, or gone back, gets the last ring again",
                 "[etcd]") {
    Etcd etcd;
    etcd.put("/levee/ring", document(5, ring[1]));
    const Proxy proxy = start_proxy(etcd.settings());
    const auto is_restored = [&] { return etcd.get("/levee/ring") == document(5, ring[1]); };

    etcd.wipe();
    etcd.start();
    CHECK(eventually(is_restored));

    etcd.put("/levee/ring", document(2, ring[0]));
    CHECK(eventually(is_restored));
    CHECK(members(proxy) == "b");
}

TEST_CASE_METHOD(Backends, "a proxy catches up although etcd has compacted what it missed", "[etcd]") {
    Etcd etcd;
    etcd.put("/levee/ring", document(1, ring[0]));
    Proxy proxy = start_proxy(etcd.settings());
    proxy.process().freeze();
    etcd.kill();
    etcd.start();
    etcd.put("/levee/ring", document(2, ring[1]));
    etcd.put("/other", "key");
    etcd.compact();

    proxy.process().resume();

    await_ring(proxy, "/nodes/0/name", "b");
    etcd.put("/levee/ring", document(3, ring[0]));
    await_ring(proxy, "/version", "3");
    CHECK(members(proxy) == "a");
}

TEST_CASE_METHOD(Backends, "a proxy starts and serves without etcd, and takes its ring later", "[etcd]") {
    Etcd etcd;
    etcd.put("/levee/ring", document(5, ring[1]));
    etcd.kill();

    const Proxy proxy = start_proxy(etcd.settings());

    CHECK(proxy.get("/").status == 200);
    CHECK(complaint(proxy) == "Connection refused");
    CHECK(put_ring(proxy, ring.nodes()).status == 503);
    etcd.start();
    await_ring(proxy, "/nodes/0/name", "b");
}

TEST_CASE_METHOD(Backends, "the ring changes with one of etcd's three members dead", "[etcd]") {
    Etcd etcd({.members = 3});
    const Proxy asked = start_proxy(etcd.settings());
    const Proxy watching = start_proxy(etcd.settings());

    etcd.kill(0);

    check_grows(asked, watching);
}

TEST_CASE_METHOD(Backends, "etcd learns no password, and every proxy reaches every node", "[etcd]") {
    const Etcd etcd;
    const Redis seed({.name = "a", .password = "sesame"});
    const Redis joiner({.name = "b", .password = "barley"});
    const std::string settings = short_touch + quick_change + etcd.settings();
    const Proxy asked(origin, {seed.node()}, settings);
    CHECK_FALSE(contains(etcd.get("/levee/ring"), "sesame"));

    REQUIRE(put_ring(asked, {seed.node(), joiner.node()}).status == 202);
    REQUIRE(outcome(asked) == "completed");

    CHECK_FALSE(contains(etcd.get("/levee/ring"), "sesame"));
    CHECK_FALSE(contains(etcd.get("/levee/ring"), "barley"));
    const Proxy later(origin, {seed.node()}, settings);
    later.await_node_up("a");
    later.await_node_up("b");
}

TEST_CASE_METHOD(Backends, "a reload gives the ring in etcd the file's passwords", "[etcd]") {
    const Etcd etcd;
    const Redis guarded({.password = "sesame"});
    etcd.put("/levee/ring", document(5, guarded));
    const Scratch folder;
    const auto write_file = [&](const std::string& url) {
        return folder.write("levee.yaml", "{listen: 0, admin: {listen: 0}, origin: " + origin.url() +
                                              ", redis: {nodes: ['" + url + "']}, " + etcd.settings() + "}");
    };
    const Proxy proxy(Arguments{"--config", write_file(ring[0].node().url)});
    proxy.await_node_down("a");

    write_file(guarded.node().url);
    REQUIRE(post(proxy, "/reload").status == 200);

    proxy.await_node_up("a");
    CHECK(proxy.admin().ask({.method = "POST", .target = "/purge", .body = R"({"all": true})"}).status ==
          200);
}

TEST_CASE_METHOD(Backends, "a proxy logs in to etcd, and again when its token has ended", "[etcd]") {
    Etcd etcd;
    etcd.require_password("sesame");
    const Proxy proxy = start_proxy(etcd.settings("user: root, password: sesame"));
    Proxy stranger(origin, nodes_of(ring, "a"),
                   etcd.settings("user: root, password: barley") + "redis: {namespace: x}");
    CHECK(ring_says(proxy, "/source") == "etcd");
    CHECK(contains(complaint(stranger), "invalid user ID or password"));
    CHECK_FALSE(contains(stranger.process().log(), "barley"));

    etcd.kill();
    etcd.start();

    check_grows(proxy, proxy);
}

TEST_CASE_METHOD(Backends, "a proxy speaks TLS to an etcd that it trusts, and to no other", "[etcd][tls]") {
    const Certificate certificate;
    const Certificate another;
    const Etcd etcd({.certificate = &certificate});
    const auto trusting = [&](const Certificate& authority) {
        return etcd.settings("tls: {name: " + site + ", ca: " + authority.file() + ", " + certificate.keys() +
                             "}");
    };

    CHECK(contains(complaint(start_proxy(trusting(another))), "certificate"));

    const Proxy proxy = start_proxy(trusting(certificate));
    check_grows(proxy, proxy);
}

TEST_CASE("a change outlives the death of etcd, and loses nothing", "[etcd][resharding]") {
    const std::string state = GENERATE("syncing", "switching");
    CAPTURE(state);
    Deployment fleet("resharding: {switch_for: 2s}");
    Load load = fleet.load(fleet.first);
    fleet.change_to("bcd");
    if (state == "switching") await_end_of_syncing(fleet.first);

    fleet.etcd.kill();

    complaint(fleet.first);
    CHECK(purge_url(fleet.first, "/page/299") == 200);
    CHECK(fleet.refetched(fleet.first) == 1);
    fleet.etcd.start();
    CHECK(outcome(fleet.first) == "completed");
    fleet.ring.named("a").kill();
    CHECK(load.finish().empty());
    CHECK(fleet.refetched(fleet.first) == 1);
}
