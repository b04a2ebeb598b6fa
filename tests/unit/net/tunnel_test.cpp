#include "net/tunnel.hpp"

#include "kit/catch.hpp"
#include "net/listener.hpp"
#include "unit/net/running.hpp"

namespace levee::net {
namespace {

using namespace std::chrono_literals;

/// Both peers stay silent in the listener's backlog, so only the failed write can end the tunnel in time.
Task<> tunnel_into_shut_stream(Loop& loop, Stream& from, Stream& to, bool& connected) {
    const config::Address address = claim_address({"127.0.0.1", 0});
    const Listener listener(loop, address);
    for (Stream* stream : {&from, &to}) {
        connected = co_await stream->connect(loopback, address.port, 20s);
        if (!connected) co_return;
    }
    to.finish_writing();
    Buffer unread;
    Buffer none;
    unread.append("hello");
    co_await tunnel({from, unread}, {to, none}, 20s);
}

TEST_CASE("a tunnel ends with the first write that fails") {
    Loop loop;
    Stream from(loop);
    Stream to(loop);
    bool connected = false;

    run(loop, tunnel_into_shut_stream(loop, from, to, connected));

    REQUIRE(connected);
    CHECK_FALSE(from.timed_out());
    CHECK_FALSE(to.timed_out());
}

}  // namespace
}  // namespace levee::net
