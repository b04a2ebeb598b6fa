#include "net/listener.hpp"

#include <map>

#include "kit/catch.hpp"
#include "unit/net/running.hpp"

namespace levee::net {
namespace {

using namespace std::chrono_literals;

Task<> count_turns(Loop& loop, int& turn) {
    for (;; ++turn) co_await loop.yield();
}

/// Has that many clients wait in the backlog, and counts how many of them each turn of the loop accepts.
Task<> accept_crowd(Loop& loop, std::size_t size, int& turn, std::map<int, int>& accepted_by_turn) {
    const config::Address address = claim_address({"127.0.0.1", 0});
    Listener listener(loop, address);
    std::vector<Stream> crowd;
    while (crowd.size() < size) {
        if (!co_await crowd.emplace_back(loop).connect(loopback, address.port, 20s)) co_return;
    }
    loop.spawn(count_turns(loop, turn));
    for (; size > 0; --size) {
        if (co_await listener.accept()) ++accepted_by_turn[turn];
    }
}

TEST_CASE("a busy loop accepts a crowd in a few turns, but not in one") {
    Loop loop;
    int turn = 0;
    std::map<int, int> accepted_by_turn;

    run(loop, accept_crowd(loop, 400, turn, accepted_by_turn));

    int accepted = 0;
    for (const auto& [_, count] : accepted_by_turn) accepted += count;
    CHECK(accepted == 400);
    CHECK(accepted_by_turn.size() > 1);
    CHECK(accepted_by_turn.size() < 10);
}

}  // namespace
}  // namespace levee::net
