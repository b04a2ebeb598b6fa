#include "model.hpp"

#include <cstdlib>

#include "kit/catch.hpp"

namespace levee::fleet::model {
namespace {

/// LEVEE_MODEL_RUNS asks for a longer search.
std::uint64_t runs(std::uint64_t usually) {
    const char* const wanted = std::getenv("LEVEE_MODEL_RUNS");
    return wanted == nullptr ? usually : std::stoull(wanted);
}

void check_promises(std::size_t rings, std::uint64_t seeds) {
    Tally tally;
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        CAPTURE(seed);
        REQUIRE(std::string(run({seed, rings}, tally)) == "");
    }
    for (const char* event : {"hard purge complete",
                              "soft purge complete",
                              "concurrent purges",
                              "purge complete without a proxy",
                              "purge owed",
                              "guessed stamp",
                              "record appended again",
                              "lost request",
                              "lost answer",
                              "script run after its caller gave up",
                              "pause between steps",
                              "proxy restart",
                              "restart from a snapshot",
                              "reset seen in touch",
                              "return from a lapse",
                              "trimmed cursor",
                              "damaged record",
                              "answer in parts",
                              "full table",
                              "clear read",
                              "stopped by a hard record",
                              "stopped by a soft record",
                              "stopped by doubt alone"}) {
        CAPTURE(event);
        CHECK(tally[event] >= 3);
    }
}

TEST_CASE("purged stays purged through any schedule of faults, and the fleet recovers") {
    check_promises(1, runs(40));
}

TEST_CASE("so it does during a ring change, when a purge may go to either ring or to both") {
    check_promises(2, runs(25));
}

TEST_CASE("without any one of its rules, the protocol lets a purged entry through") {
    // Each search begins at a seed that is known to show it, and goes on if the schedules have changed.
    const auto [flaw, first_seed] = GENERATE(table<Flaw, std::uint64_t>({{Flaw::one_writer_fewer, 1},
                                                                         {Flaw::one_reader_fewer, 37},
                                                                         {Flaw::young_logs_count, 10},
                                                                         {Flaw::touch_from_hearing, 18},
                                                                         {Flaw::reset_forgets_since, 20},
                                                                         {Flaw::snapshots_count, 15}}));
    Tally tally;
    bool caught = false;
    for (std::uint64_t seed = first_seed; !caught && seed < 500; ++seed)
        caught = run({.seed = seed, .flaw = flaw}, tally) == stale_read;
    CAPTURE(flaw);
    CHECK(caught);
}

}  // namespace
}  // namespace levee::fleet::model
