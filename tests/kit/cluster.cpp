#include "kit/cluster.hpp"

#include <stdexcept>

#include "kit/message.hpp"
#include "kit/wait.hpp"

namespace kit {
namespace {

using std::to_string;

constexpr std::size_t slot_count = 16384;

void await_text(const Redis& server, const Arguments& command, const std::string& part) {
    if (!eventually([&] { return contains(server.command(command).text, part); }))
        throw std::runtime_error("there is no " + part + " in\n" + server.command(command).text);
}

}  // namespace

Cluster::Cluster() : buses_(masters + 1) {
    for (const Port& bus : buses_) {
        // The test decides when a node has failed, so that one that stalls on a busy machine has not.
        const Redis& server = servers_.emplace_back(
            RedisOptions{.settings = {"--cluster-enabled", "yes", "--cluster-port", to_string(bus.number()),
                                      "--cluster-node-timeout", "60000", "--repl-diskless-sync-delay", "0"}});
        ids_.push_back(server.command({"CLUSTER", "MYID"}).text);
        server.command({"CLUSTER", "SET-CONFIG-EPOCH", to_string(ids_.size())});
    }
    for (std::size_t index = 0; index < masters; ++index) {
        servers_[index].command({"CLUSTER", "ADDSLOTSRANGE", to_string(index * slot_count / masters),
                                 to_string((index + 1) * slot_count / masters - 1)});
    }
    for (std::size_t index = 0; index < servers_.size(); ++index) {
        for (std::size_t other = 0; other < index; ++other) {
            servers_[index].command({"CLUSTER", "MEET", "127.0.0.1",
                                     to_string(servers_[other].port().number()),
                                     to_string(buses_[other].number())});
        }
    }
    for (const Redis& server : servers_) await_text(server, {"CLUSTER", "INFO"}, "cluster_state:ok");
    servers_[replica].command({"CLUSTER", "REPLICATE", ids_[0]});
    await_text(servers_[replica], {"INFO", "replication"}, "master_link_status:up");
}

std::string Cluster::settings(std::size_t seed) const {
    return "redis: {cluster: '" + servers_.at(seed).node().url +
           "', timeout: 10s, lease: 30s, probe_every: 100ms}\n";
}

void Cluster::await_entries(std::size_t count) const {
    await_count("the number of entries in the cluster", count, [this] {
        std::size_t total = 0;
        for (std::size_t index = 0; index < masters; ++index) total += servers_[index].entries().size();
        return total;
    });
}

void Cluster::open_move(std::size_t slot) const {
    servers_[1].command({"CLUSTER", "SETSLOT", to_string(slot), "IMPORTING", ids_[0]});
    servers_[0].command({"CLUSTER", "SETSLOT", to_string(slot), "MIGRATING", ids_[1]});
}

void Cluster::move_keys(std::size_t slot) const {
    const Reply keys = servers_[0].command({"CLUSTER", "GETKEYSINSLOT", to_string(slot), "1000"});
    if (keys.items.empty()) return;
    Arguments migrate{"MIGRATE", "127.0.0.1", to_string(servers_[1].port().number()), "", "0",
                      "20000",   "KEYS"};
    for (const Reply& key : keys.items) migrate.push_back(key.text);
    servers_[0].command(migrate);
}

void Cluster::close_move(std::size_t slot) const {
    for (const std::size_t index : {1U, 0U})
        servers_[index].command({"CLUSTER", "SETSLOT", to_string(slot), "NODE", ids_[1]});
}

void Cluster::kill_master() {
    await_count("the replica's entries", servers_[0].entries().size(),
                [this] { return servers_[replica].entries().size(); });
    servers_[0].kill();
}

void Cluster::promote_replica() const {
    servers_[replica].command({"CLUSTER", "FAILOVER", "TAKEOVER"});
}

}  // namespace kit
