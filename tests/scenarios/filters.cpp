#include <csignal>
#include <future>
#include <optional>
#include <utility>

#include "kit/cluster.hpp"
#include "kit/json.hpp"
#include "kit/purging.hpp"
#include "kit/resharding.hpp"
#include "kit/scenario.hpp"

using namespace kit;

namespace {

const std::string users = short_touch + "routes: [{path: '/users/{id}', exists_in: users}]\n";
const std::string forgetful = users + "filters: {keep_added_for: 0s}\n";
const std::string filter_key = "levee:filter:1:users";

/// The origin has every id, so that a 404 is always the filter's.
const Response found = marked("no-store");

/// For a case that holds with no Redis, and with it.
std::size_t any_ring_size() {
    return GENERATE(0U, 1U, 3U);
}

std::string lines(const std::vector<std::string>& ids) {
    std::string body;
    for (const std::string& id : ids) body += id + '\n';
    return body;
}

Response change(const Proxy& proxy, const std::string& method, const std::string& body) {
    return proxy.admin().ask({.method = method, .target = "/filters/users", .body = body});
}

void load(const Proxy& proxy, const std::string& body) {
    REQUIRE(change(proxy, "PUT", body).status == 200);
}

void add(const Proxy& proxy, const std::string& body) {
    REQUIRE(change(proxy, "POST", body).status == 200);
}

bool passes(const Proxy& proxy, const std::string& id) {
    return proxy.get("/users/" + id).status == 200;
}

/// A filter lets everything through while it is being read, so a refusal has to be waited for.
bool comes_to_refuse(const Proxy& proxy, const std::string& id) {
    return eventually([&] { return proxy.get("/users/" + id).status == 404; });
}

/// Whether the id passes a filter that is at work.
bool knows(const Proxy& proxy, const std::string& id) {
    return passes(proxy, id) && comes_to_refuse(proxy, "nobody") && passes(proxy, id);
}

std::string state_of(const Proxy& proxy) {
    return text(json_of(proxy.admin().get("/health")).at("filters").at(0).at("state"));
}

std::string build_on(const Redis& node) {
    return node.command({"HGET", filter_key, "build"}).text;
}

/// Creates the id that a POST's body names.
void create_users(Exchange& exchange) {
    const Request& request = exchange.request;
    exchange.respond(request.method == "GET" ? found
                                             : Response{201}.with("Location", "/users/" + request.body));
}

Response create(const Proxy& proxy, const std::string& id) {
    return proxy.ask({.method = "POST", .target = "/users", .body = id});
}

/// Two proxies that know `ann`, of which `far` has just lost its way to Redis.
struct CutOff {
    CutOff() {
        load(near, "ann");
        REQUIRE(knows(far, "ann"));
        link.cut();
    }

    Origin origin{create_users};
    Redis redis;
    Link link{redis};
    Proxy near{origin, {redis.node()}, users};
    Proxy far{origin, {link.node()}, users + "clients: {drain_timeout: 15s}"};
};

/// A replacement that the proxy has begun to read.
class Upload {
public:
    explicit Upload(const Proxy& proxy) : client_(proxy.admin()) {
        client_.send({.method = "PUT",
                      .target = "/filters/users",
                      .fields = {{"Transfer-Encoding", "chunked"}, {"Expect", "100-continue"}}});
        REQUIRE(client_.receive_head().status == 100);
    }

    void send(const std::string& text) {
        for (const char byte : text) client_.send_raw(std::string("1\r\n") + byte + "\r\n");
    }

    int end_with(const std::string& framing = "0\r\n\r\n") {
        client_.send_raw(framing);
        return client_.receive().status;
    }

private:
    Client client_;
};

}  // namespace

TEST_CASE("a filter refuses absent ids once it is loaded, and not before", "[filters]") {
    Origin origin(found);
    Ring ring(any_ring_size());
    Proxy proxy(origin, ring.nodes(), users);
    add(proxy, "early");
    CHECK(passes(proxy, "nobody"));
    CHECK(state_of(proxy) == "missing");

    const Response answer = change(proxy, "PUT", "ann\nbob\n");
    REQUIRE(answer.status == 200);
    CHECK(number(json_of(answer).at("ids")) == 2);
    for (const std::string id : {"ann", "bob", "early"}) CHECK(knows(proxy, id));

    add(proxy, "cy\ndee");
    for (const std::string id : {"ann", "cy", "dee"}) CHECK(knows(proxy, id));
}

TEST_CASE("only a GET or HEAD of the route is refused, and it costs no fetch", "[filters]") {
    Origin origin(found);
    Proxy proxy(origin, users);
    load(proxy, "ann");

    CHECK(proxy.get("/users/bob").detail() == "absent_id");
    CHECK(proxy.get("/users/bob?ann", {{"Cookie", "session=1"}}).status == 404);
    CHECK(proxy.ask({.method = "HEAD", .target = "/users/bob"}).status == 404);
    CHECK(origin.fetches() == 0);
    CHECK(state_of(proxy) == "ready");
    CHECK(proxy.metric(labelled("levee_filter_ready", "filter", "users")) == 1);

    for (const std::string method : {"POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) {
        CAPTURE(method);
        CHECK(proxy.ask({.method = method, .target = "/users/bob"}).status == 200);
    }
    CHECK(passes(proxy, "bob/posts"));
    CHECK(passes(proxy, "ann?page=2"));
}

TEST_CASE("an id in a path is percent-decoded once", "[filters]") {
    Origin origin(found);
    Proxy proxy(origin, users);
    load(proxy, "ann lee\nzoë\na/b\n100%\na+b\nann@site.test\nx%2Fy");

    for (const std::string id : {"ann%20lee", "zo%C3%AB", "zo%c3%ab", "a%2Fb", "100%25", "a+b", "a%2Bb",
                                 "%61nn%40site.test", "x%252Fy"}) {
        CAPTURE(id);
        CHECK(passes(proxy, id));
    }
    CHECK_FALSE(passes(proxy, "ann%20leo"));
}

TEST_CASE("an empty list replaces a filter only if it is meant", "[filters]") {
    Origin origin(found);
    Proxy proxy(origin, users);
    load(proxy, "ann");

    CHECK(proxy.admin().ask({"PUT", "/filters/users", {}, "\r\n"}).status == 400);
    CHECK(passes(proxy, "ann"));
    CHECK(proxy.admin().ask({"PUT", "/filters/users?empty=true"}).status == 200);
    CHECK_FALSE(passes(proxy, "ann"));
}

TEST_CASE("a list may have CRLF, blank lines and a byte-order mark, in pieces of any size", "[filters]") {
    Origin origin(found);
    Proxy proxy(origin, users);
    const std::string list =
        "\xEF\xBB\xBF"
        "ann\r\n\r\n  bob\t\r\ncy";

    if (GENERATE(false, true)) {
        load(proxy, list);
    } else {
        Upload upload(proxy);
        upload.send(list);
        REQUIRE(upload.end_with() == 200);
    }
    for (const std::string id : {"ann", "bob", "cy"}) CHECK(knows(proxy, id));
}

TEST_CASE("a bad list is refused and changes nothing", "[filters]") {
    Origin origin(found);
    Proxy proxy(origin, users + "filters: {max_ids: 3}");
    load(proxy, "ann");

    for (const std::string method : {"PUT", "POST"}) {
        const Response too_long = change(proxy, method, "bob\n" + std::string(1025, 'x'));
        CHECK(too_long.status == 400);
        CHECK(contains(too_long.body, "id 2"));
        CHECK(change(proxy, method, std::string("bob\nc\0y\0", 8)).status == 400);
        CHECK(change(proxy, method, "bob\n2\n3\n4").status == 413);
        CHECK(proxy.admin().ask({.method = method, .target = "/filters/posts", .body = "bob"}).status == 404);
    }
    Upload broken(proxy);
    broken.send("bob\n");
    CHECK(broken.end_with("no chunk\r\n") == 400);

    CHECK(knows(proxy, "ann"));
    CHECK_FALSE(passes(proxy, "bob"));
}

TEST_CASE("a filter that outgrows its list keeps its ids and its rate", "[filters]") {
    Origin origin(found);
    Proxy proxy(origin, users);
    load(proxy, lines(numbered("old", 100)));
    add(proxy, lines(numbered("new", 20'000)));

    for (const std::string prefix : {"/users/old", "/users/new", "/users/new199"}) {
        CHECK(get_each(proxy, numbered(prefix, 10)).statuses() == Tally{{"200", 10}});
    }
    CHECK(get_each(proxy, numbered("/users/absent", 1000)).statuses()["404"] >= 990);
}

TEST_CASE("a replacement takes effect at its end, and keeps what was added meanwhile", "[filters]") {
    Origin origin(found);
    Ring ring(any_ring_size());
    Proxy proxy(origin, ring.nodes(), forgetful);
    load(proxy, "old\nboth");

    Upload upload(proxy);
    upload.send("new\nboth\n");
    add(proxy, "meanwhile");
    add(proxy, "later");
    CHECK(knows(proxy, "old"));
    CHECK(comes_to_refuse(proxy, "new"));
    REQUIRE(upload.end_with() == 200);

    for (const std::string id : {"new", "both", "meanwhile", "later"}) CHECK(knows(proxy, id));
    CHECK(comes_to_refuse(proxy, "old"));
}

TEST_CASE("an id that was added just before a replacement survives it", "[filters]") {
    Origin origin(found);
    Ring ring(any_ring_size());
    Proxy proxy(origin, ring.nodes(), users);
    load(proxy, "old");
    add(proxy, "recent");

    load(proxy, "new");

    CHECK(knows(proxy, "recent"));
    CHECK(comes_to_refuse(proxy, "old"));
}

TEST_CASE("a replacement drops an id that was added longer ago than keep_added_for", "[filters]") {
    Origin origin(found);
    Ring ring(GENERATE(0U, 1U));
    Proxy proxy(origin, ring.nodes(), forgetful);
    add(proxy, "deleted");

    CHECK(eventually([&] {
        load(proxy, "ann");
        return knows(proxy, "ann") && !passes(proxy, "deleted");
    }));
}

TEST_CASE("what a 201 has created can be read at once through any proxy", "[filters][fleet]") {
    Origin origin([](Exchange& exchange) {
        const Request& request = exchange.request;
        const Response created{.status = 201};
        if (request.method == "GET") {
            exchange.respond(found);
        } else {
            exchange.respond(request.body.empty() ? created : created.with("Location", request.body));
        }
    });
    Redis redis;
    Fleet fleet(2, origin, {redis.node()}, users);
    load(fleet[0], "ann");

    const std::vector<std::pair<std::string, std::string>> locations{
        {"1", "/users/1"},
        {"2", "http://site.test/users/2?new#top"},
        {"3", "http://backend:3000/users/3"},
        {"4", "4"},
        {"a%20b", "/users/a%20b"},
        {"itself", ""}};
    for (const auto& [id, location] : locations) {
        CAPTURE(location);
        REQUIRE(comes_to_refuse(fleet[1], id));
        CHECK(fleet[0].ask({.method = "PUT", .target = "/users/itself", .body = location}).status == 201);
        CHECK(knows(fleet[1], id));
    }
    CHECK(fleet[0].ask({.method = "POST", .target = "/notes", .body = "mailto:ann"}).status == 201);
}

TEST_CASE("no proxy refuses an id once its addition has answered", "[filters][fleet]") {
    Origin origin(found);
    Ring ring(3);
    Fleet fleet(3, origin, ring.nodes(), users);
    load(fleet[0], "ann");
    const auto refusals_after_adding = [&](const Proxy& adder, const std::string& prefix) {
        std::vector<std::string> refused;
        for (const std::string& id : numbered(prefix, 15)) {
            const bool added = change(adder, "POST", id).status == 200;
            for (const Proxy& proxy : fleet) {
                if (!added || !passes(proxy, id)) refused.push_back(id);
            }
        }
        return refused;
    };

    for (const Proxy& proxy : fleet) REQUIRE(knows(proxy, "ann"));
    CHECK(refusals_after_adding(fleet[0], "alone").empty());

    auto first = std::async(std::launch::async, [&] { return refusals_after_adding(fleet[0], "first"); });
    auto second = std::async(std::launch::async, [&] { return refusals_after_adding(fleet[1], "second"); });
    for (int round = 0; round < 3; ++round) load(fleet[2], "ann");
    CHECK(first.get().empty());
    CHECK(second.get().empty());

    for (const Proxy& proxy : fleet) {
        REQUIRE(knows(proxy, "ann"));
        for (const std::string prefix : {"/users/alone", "/users/first", "/users/second"}) {
            CHECK(get_each(proxy, numbered(prefix, 15)).statuses() == Tally{{"200", 15}});
        }
    }
}

TEST_CASE("a proxy that restarts finds the filter in Redis", "[filters][fleet]") {
    Origin origin(found);
    Redis redis;
    // So fine a filter is stored in several pieces.
    const std::string settings = users + "filters: {false_positives: 0.01%}";
    std::optional<Proxy> proxy(std::in_place, origin, Nodes{redis.node()}, settings);
    load(*proxy, lines(numbered("", 90'000)));
    add(*proxy, "added");
    REQUIRE(redis.command({"HGET", filter_key, "chunks"}).text == "2");

    proxy.emplace(origin, Nodes{redis.node()}, settings);

    CHECK(knows(*proxy, "added"));
    CHECK(get_each(*proxy, numbered("/users/", 50)).statuses() == Tally{{"200", 50}});
}

TEST_CASE("nodes that lose the filter one after another get it back", "[filters][fleet]") {
    const bool restarts = GENERATE(false, true);
    Origin origin(found);
    Ring ring(3);
    Proxy proxy(origin, ring.nodes(), users);
    load(proxy, "loaded");
    add(proxy, "added");

    for (Redis& node : ring) {
        if (restarts) {
            node.restart();
        } else {
            node.command({"FLUSHALL"});
        }
        REQUIRE(eventually([&] { return !build_on(node).empty(); }));
    }

    const Proxy newcomer(origin, ring.nodes(), users);
    CHECK(knows(newcomer, "loaded"));
    CHECK(knows(newcomer, "added"));
}

TEST_CASE("a copy that is lost, damaged or from a snapshot is not believed", "[filters][fleet]") {
    Origin origin(found);
    Redis redis;
    Proxy proxy(origin, {redis.node()}, users);
    load(proxy, "loaded");
    redis.command({"SAVE"});
    add(proxy, "added");

    SECTION("lost") {
        redis.command({"DEL", filter_key});
    }
    SECTION("damaged") {
        redis.command({"HSET", filter_key, "b" + build_on(redis) + ":0", "1 " + std::string(64, '\0')});
    }
    SECTION("with a damaged addition") {
        redis.command({"HSET", filter_key, "a1", std::string(16, 'x')});
    }
    SECTION("with a damaged count of additions") {
        redis.command({"HSET", filter_key, "last", "0"});
    }
    SECTION("from a snapshot") {
        redis.restart();
    }
    const Proxy newcomer(origin, {redis.node()}, users);
    CHECK(eventually([&] { return build_on(redis).empty(); }));
    add(newcomer, "late");

    for (const std::string id : {"loaded", "added", "late", "nobody"}) CHECK(passes(newcomer, id));
    CHECK(passes(proxy, "late"));
    load(newcomer, "again");
    CHECK(knows(proxy, "again"));
}

TEST_CASE("a replacement wins over one from a proxy whose clock is ahead", "[filters][fleet]") {
    Origin origin(found);
    Redis redis;
    Proxy proxy(origin, {redis.node()}, users);
    load(proxy, "old");
    const std::string next_century = "4200000000000000";
    const std::string bits = redis.command({"HGET", filter_key, "b" + build_on(redis) + ":0"}).text;
    redis.command({"HSET", filter_key, "build", next_century, "b" + next_century + ":0", bits});

    load(proxy, "new");

    CHECK(knows(proxy, "new"));
}

TEST_CASE_METHOD(CutOff, "a proxy that is out of touch lets everything through, and catches up",
                 "[filters][fleet]") {
    add(near, "missed");
    CHECK(passes(far, "missed"));
    CHECK(passes(far, "nobody"));
    CHECK(state_of(far) != "ready");

    link.heal();
    CHECK(knows(far, "missed"));
}

TEST_CASE_METHOD(CutOff, "an addition that Redis missed answers 503, and is made up for",
                 "[filters][fleet]") {
    CHECK(change(far, "PUT", "bob").status == 503);
    CHECK(change(far, "POST", "owed").status == 503);
    CHECK(passes(far, "owed"));
    link.heal();

    CHECK(knows(far, "owed"));
    CHECK(knows(near, "owed"));
    CHECK(knows(near, "ann"));
}

TEST_CASE_METHOD(CutOff, "a proxy that is told to stop first hands over what it owes", "[filters][fleet]") {
    REQUIRE(change(far, "POST", "owed").status == 503);

    far.process().signal(SIGTERM);
    far.process().await_log("finishing the open requests");
    link.heal();

    CHECK(far.process().wait() == 0);
    CHECK(knows(near, "owed"));
}

TEST_CASE_METHOD(CutOff, "no proxy refuses what was created through one that is cut off",
                 "[filters][fleet]") {
    REQUIRE(create(far, "bob").status == 201);
    CHECK(passes(near, "bob"));

    link.heal();
    CHECK(knows(near, "bob"));
}

TEST_CASE_METHOD(CutOff, "what a killed proxy owed is not refused, even after a list that may be older",
                 "[filters][fleet]") {
    REQUIRE(create(far, "bob").status == 201);
    far.kill();

    load(near, "ann");
    const Proxy newcomer(origin, {redis.node()}, users);

    for (const Proxy* proxy : {&std::as_const(near), &newcomer}) {
        REQUIRE(eventually([&] { return state_of(*proxy) != "missing"; }));
        CHECK(passes(*proxy, "bob"));
    }
    near.process().await_log("load the filter again");
}

TEST_CASE_METHOD(CutOff, "a proxy that is cut off is not forgotten when the filter is lost and loaded again",
                 "[filters][fleet]") {
    REQUIRE(create(far, "bob").status == 201);
    redis.command({"DEL", filter_key});

    load(near, "ann");

    Proxy newcomer(origin, {redis.node()}, users);
    newcomer.process().await_log("load the filter again");
    CHECK(passes(newcomer, "bob"));
    CHECK(passes(near, "bob"));
    link.heal();
    CHECK(knows(newcomer, "bob"));
}

TEST_CASE("a killed proxy is remembered by mended copies, until a later list", "[filters][fleet]") {
    Origin origin(found);
    Ring ring(3);
    Fleet fleet(2, origin, ring.nodes(), forgetful);
    load(fleet[0], "ann");
    REQUIRE(knows(fleet[1], "ann"));
    fleet[1].kill();
    fleet[0].process().await_log("load the filter again");

    for (Redis& node : ring) {
        node.command({"DEL", filter_key});
        REQUIRE(eventually([&] { return !build_on(node).empty(); }));
    }
    Proxy newcomer(origin, ring.nodes(), forgetful);
    newcomer.process().await_log("load the filter again");
    CHECK(passes(newcomer, "nobody"));

    load(fleet[0], "ann");
    CHECK(knows(newcomer, "ann"));
}

TEST_CASE("a proxy that the fleet has never heard of does not answer 201", "[filters][fleet]") {
    Origin origin(create_users);
    Redis redis;
    Link link(redis);
    link.cut();
    Proxy near(origin, {redis.node()}, users);
    Proxy far(origin, {link.node()}, users);
    load(near, "ann");

    const Response response = create(far, "bob");

    CHECK(response.status == 202);
    CHECK(response.header("Location") == "/users/bob");
    CHECK(contains(response.header("Cache-Status"), "fwd-status=201"));
    link.heal();
    CHECK(eventually([&] { return knows(near, "bob"); }));
}

TEST_CASE("no id is refused while there are nodes enough to read but not to add", "[filters][fleet]") {
    Origin origin(found);
    Ring ring(2);
    Fleet fleet(2, origin, ring.nodes(), users);
    load(fleet[0], "ann");
    REQUIRE(knows(fleet[1], "ann"));

    ring[0].kill();
    CHECK(change(fleet[0], "POST", "owed").status == 503);
    CHECK(passes(fleet[1], "owed"));

    ring[0].restart();
    CHECK(knows(fleet[1], "owed"));
}

TEST_CASE("damaged bits are mended from another copy", "[filters][fleet]") {
    Origin origin(found);
    Ring ring(3);
    Proxy proxy(origin, ring.nodes(), users);
    load(proxy, "loaded");
    const std::string field = "b" + build_on(ring[0]) + ":0";
    const auto bits = [&] { return ring[0].command({"HGET", filter_key, field}).text; };
    const std::string sound = bits();
    REQUIRE(knows(proxy, "loaded"));

    ring[0].command({"HSET", filter_key, field, "1 damaged"});
    const Proxy newcomer(origin, ring.nodes(), users);

    CHECK(knows(newcomer, "loaded"));
    CHECK(eventually([&] { return bits() == sound; }));
}

TEST_CASE("damaged additions are mended from another copy", "[filters][fleet]") {
    Origin origin(found);
    Ring ring(3);
    Proxy proxy(origin, ring.nodes(), users);
    load(proxy, "loaded");
    add(proxy, "added");
    const auto ids = [&] { return ring[0].command({"HGET", filter_key, "a1"}).text; };
    const std::string sound = ids().substr(8);

    ring[0].command({"HSET", filter_key, "a1", std::string(16, 'x')});
    add(proxy, "later");

    CHECK(eventually([&] { return !build_on(ring[0]).empty() && contains(ids(), sound); }));
    CHECK(knows(proxy, "added"));
}

TEST_CASE("a copy without checksums or a roster opens whole", "[filters][fleet]") {
    Origin origin(found);
    Redis redis;
    std::optional<Proxy> proxy(std::in_place, origin, Nodes{redis.node()}, users);
    load(*proxy, "loaded");
    add(*proxy, "added");
    proxy.reset();
    REQUIRE(redis.command({"HDEL", filter_key, "s1", "seal", "roster"}).text == "3");

    proxy.emplace(origin, Nodes{redis.node()}, users);
    add(*proxy, "later");

    for (const std::string id : {"loaded", "added", "later"}) CHECK(knows(*proxy, id));
}

TEST_CASE("a filter on Redis Cluster outlives a master", "[filters][cluster]") {
    Origin origin(found);
    Cluster cluster;
    Proxy adder(origin, users + cluster.settings(1));
    Proxy reader(origin, users + cluster.settings(1));
    load(adder, "loaded");
    add(adder, "before");
    REQUIRE(knows(reader, "before"));

    cluster.kill_master();
    cluster.promote_replica();
    REQUIRE(eventually([&] { return change(adder, "POST", "after").status == 200; }));

    const Proxy newcomer(origin, users + cluster.settings(1));
    for (const std::string id : {"loaded", "before", "after"}) {
        CHECK(knows(reader, id));
        CHECK(knows(newcomer, id));
    }
}

TEST_CASE("a filter follows the ring to nodes that are all new", "[filters][resharding]") {
    const std::string routes = "routes: [{path: '/users/{id}', exists_in: users}]\n";
    // The change must not count on the mending that goes on now and then.
    const std::string mending = GENERATE("", "redis: {probe_every: 10m}\n");
    Deployment deployment(quick_change + routes + mending, 10);
    const Proxy& proxy = deployment.first;
    load(proxy, "loaded");
    add(proxy, "before");

    deployment.change_to("de");
    add(proxy, "during");
    REQUIRE(outcome(proxy) == "completed");
    for (const std::string name : {"a", "b", "c"}) deployment.ring.named(name).kill();
    add(proxy, "after");

    const Proxy newcomer = deployment.start_proxy(routes);
    CHECK(comes_to_refuse(newcomer, "nobody"));
    for (const std::string id : {"loaded", "before", "during", "after"}) CHECK(knows(newcomer, id));
}
