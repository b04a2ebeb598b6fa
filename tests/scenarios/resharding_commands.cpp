#include "kit/resharding.hpp"
#include "kit/scenario.hpp"

using namespace kit;
using Catch::Matchers::Matches;

namespace {

Process start_command(const Proxy& proxy, Arguments words) {
    words.insert(words.end(), {"--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())});
    return {levee_binary(), words};
}

/// Returns all that it prints.
std::string levee(const Proxy& proxy, const Arguments& words, int exit_code = 0) {
    Process command = start_command(proxy, words);
    const int ended = command.wait();
    INFO(command.log());
    CHECK(ended == exit_code);
    return command.log();
}

auto has(const std::string& pattern) {
    return Matches("[^]*" + pattern + "[^]*");
}

}  // namespace

TEST_CASE("levee ring shows the nodes, and a dry run changes nothing", "[resharding][cli]") {
    Deployment fleet;

    const std::string shown = levee(fleet.first, {"ring"});

    CHECK_THAT(shown, has("^version 1, active\n\nnode +url +weight +keys +requests +state\n"));
    CHECK_THAT(shown, has(R"(\nb +redis://127.0.0.1:\d+ +1 +3\d\.\d% +\d\d\.\d% +up\n)"));
    CHECK_THAT(
        levee(fleet.first, {"ring", "add", fleet.ring.named("d").node().url, "--name", "d", "--dry-run"}),
        has("^25.0% of the keys would move\n"));
    CHECK_THAT(levee(fleet.first, {"ring", "remove", "z"}, 1), has("no node named z"));
    CHECK(boost::json::parse(levee(fleet.first, {"ring", "--json"})).at("version") == 1);
}

TEST_CASE("levee ring adds a node and shows its progress, but never a password", "[resharding][cli]") {
    Deployment fleet;
    const Redis guarded({.name = "g", .password = "sesame"});

    std::string shown =
        levee(fleet.first, {"ring", "add", "redis://:sesame0@" + guarded.port().address()}, 1);
    CHECK_THAT(shown, has("cannot be used: WRONGPASS"));
    shown += levee(fleet.first, {"ring", "add", guarded.node().url, "--name", "g"});

    CHECK_THAT(shown, has(R"(version 2, syncing: [^]*version 4, active; the last change completed)"));
    CHECK(members(fleet.first) == "abcg");
    shown +=
        ring_says(fleet.first, "") + fleet.first.admin().get("/health").body + fleet.first.process().log();
    CHECK_FALSE(contains(shown, "sesame"));
}

TEST_CASE("levee ring weighs a node, and the members keep their passwords", "[resharding][cli]") {
    Site origin;
    const Etcd etcd;
    const Redis guarded({.name = "a", .password = "sesame"});
    const Redis with_user({.name = "b", .password = "other"});
    with_user.command({"ACL", "SETUSER", "ali", "on", ">sesame", "~*", "&*", "+@all"});
    const Proxy proxy(origin, {guarded.node(), {"b", "redis://ali:sesame@" + with_user.port().address()}},
                      short_touch + quick_change + etcd.settings());

    const std::string shown = levee(proxy, {"ring", "weight", "b", "2"});

    CHECK_THAT(shown, has(R"(\na +redis://127\S+ +1 .* up\nb +redis://ali@\S+ +2 .* up\n)"));
}

TEST_CASE("levee ring rollback ends a change, and the command that waits for it fails", "[resharding][cli]") {
    Deployment fleet(stuck_in("switching"));
    Process waiting = start_command(fleet.first, {"ring", "remove", "a"});
    await_ring(fleet.first, "/version", "3");
    waiting.await_log("switching: reading from the new nodes");
    CHECK_THAT(levee(fleet.first, {"ring"}), has(R"(\na .* up, leaving\n)"));

    CHECK_THAT(levee(fleet.first, {"ring", "rollback"}),
               has("active; the last change rolled back: on command"));

    CHECK(waiting.wait() == 3);
    CHECK_THAT(levee(fleet.first, {"ring", "rollback"}, 1), has("no change is under way"));
}

TEST_CASE("levee repair says what it copied", "[repair][cli]") {
    Site origin;
    Ring ring(2);
    const Proxy proxy(origin, ring.nodes(), "redis: {copies: 2}");
    get_each(proxy, numbered("/", 10));
    ring.await_entries(20);
    ring[0].command({"DEL", ring[0].entries().at(0)});

    CHECK_THAT(levee(proxy, {"repair"}), has("keys_compared +19\nkeys_copied +1\n"));
}
