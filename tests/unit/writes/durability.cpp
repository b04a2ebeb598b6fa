#include "writes/durability.hpp"

#include "kit/catch.hpp"

using levee::writes::find_risk;

namespace {

const std::string sound =
    "role:master\r\ncluster_enabled:0\r\nmaxmemory:1000\r\nmaxmemory_policy:noeviction\r\naof_enabled:1\r\n";

}  // namespace

TEST_CASE("a node that syncs every write and evicts nothing is no risk") {
    CHECK(find_risk(sound, "always").empty());
    CHECK(find_risk("maxmemory:0\r\nmaxmemory_policy:allkeys-lru\r\n" + sound, "always").empty());
}

TEST_CASE("each risk comes with its remedy") {
    CHECK(find_risk("role:slave\r\n" + sound, "always").ends_with("replicaof no one"));
    CHECK(find_risk("cluster_enabled:1\r\n" + sound, "always").ends_with("cluster-enabled no"));
    CHECK(find_risk("maxmemory_policy:volatile-ttl\r\n" + sound, "always").ends_with("noeviction"));
    CHECK(find_risk("aof_last_write_status:err\r\n" + sound, "always").ends_with("look at its disk"));
    CHECK(find_risk(sound, "no").ends_with("set appendfsync always"));
    CHECK(find_risk(sound, std::nullopt).ends_with("writes.appendfsync: always"));
}
