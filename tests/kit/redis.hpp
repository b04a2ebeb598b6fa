#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "kit/process.hpp"
#include "kit/socket.hpp"

namespace kit {

/// A Redis node as a proxy's configuration names it.
struct Node {
    std::string name;
    std::string url;
    unsigned weight = 1;
};
using Nodes = std::vector<Node>;

struct Reply {
    std::string text;  ///< Of a status, a string or a number. Empty for nil.
    std::vector<Reply> items;
};

struct RedisOptions {
    std::string name = "a";
    std::string password;
    Arguments settings;  ///< As on redis-server's command line.
};

/// A real redis-server that saves nothing unless it is told to.
class Redis {
public:
    explicit Redis(RedisOptions options = {});

    const std::string& name() const { return options_.name; }
    const Port& port() const { return port_; }
    Node node() const;

    /// Throws if Redis answers with an error.
    Reply command(const Arguments& words) const;
    /// The names of the keys that hold responses, and of the leases on those being fetched.
    std::vector<std::string> entries() const { return keys("levee:c:*"); }
    std::vector<std::string> leases() const { return keys("levee:l:*"); }
    std::vector<std::string> keys(const std::string& pattern) const;
    void await_entries(std::size_t count) const;

    void kill() { process_.reset(); }
    /// Kills it if it runs, and starts it on the same port and folder.
    void restart();
    void freeze() { process_.value().freeze(); }
    void resume() { process_.value().resume(); }

private:
    RedisOptions options_;
    Scratch folder_;
    Port port_;
    std::optional<Process> process_;
};

/// Redis servers named a, b, c and so on.
class Ring {
public:
    explicit Ring(std::size_t size);

    Nodes nodes() const;
    Redis& operator[](std::size_t index) { return servers_.at(index); }
    Redis& named(const std::string& name);
    auto begin() { return servers_.begin(); }
    auto end() { return servers_.end(); }

    /// Those that hold any response.
    std::vector<Redis*> holders();
    /// Counts every copy. All the servers must be running.
    void await_entries(std::size_t count) const;

private:
    std::deque<Redis> servers_;
};

}  // namespace kit
