// The kit against itself, with no proxy: a judge that cannot see a fault would pass every scenario.

#include "kit/scenario.hpp"

using namespace kit;

TEST_CASE("the kit's client tells a broken transfer from a whole one", "[kit]") {
    const Response head = GENERATE(cacheable("01234"), cacheable("01234").with("Content-Length", "10"));
    Origin origin([&](Exchange& exchange) {
        exchange.start(head);
        if (exchange.request.target == "/broken") return exchange.close();
        exchange.send("56789");
        exchange.finish();
    });
    Client client{Endpoint(origin.port())};

    CHECK(client.get("/whole").body == "0123456789");
    CHECK(client.body_complete());
    CHECK_FALSE(client.get("/broken").complete);
    CHECK(origin.connections() == 1);
}

TEST_CASE("the kit's origin stops while requests are held and starts again on its port", "[kit]") {
    Origin origin(echo_target);
    const Endpoint endpoint(origin.port());
    origin.hold();
    Crowd crowd(endpoint, 5, "/held");
    origin.await_fetches(5);

    origin.stop();
    CHECK_THROWS(crowd.collect());
    CHECK_THROWS(endpoint.get("/refused"));

    origin.release();
    origin.start();
    CHECK(endpoint.get("/again").body == "/again");
    CHECK(origin.peak_concurrency() == 5);
}

TEST_CASE("the kit's Redis comes back empty on its port", "[kit]") {
    Redis redis({.password = "secret", .settings = {"--maxmemory", "10mb"}});
    redis.command({"SET", "levee:c:1", "value"});
    redis.freeze();
    redis.resume();
    CHECK(redis.entries() == std::vector<std::string>{"levee:c:1"});

    redis.kill();
    CHECK_THROWS(redis.command({"PING"}));
    redis.restart();
    CHECK(redis.entries().empty());
}

TEST_CASE("the kit's link holds bytes while silent and drops connections when cut", "[kit]") {
    Redis redis;
    Link link(redis);
    Socket socket = Socket::connect(link.port());
    socket.set_deadlines();

    link.silence();
    socket.write("SET key late\r\n");
    CHECK(redis.command({"GET", "key"}).text.empty());
    link.heal();
    CHECK(socket.read_line().value() == "+OK");

    link.cut();
    CHECK(socket.read_some().empty());
    CHECK_THROWS(Socket::connect(link.port()));
    link.heal();
    CHECK_NOTHROW(Socket::connect(link.port()));
}
