#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace levee::fleet {

/// Keeps the nodes' passwords from whoever reads etcd. One that the proxies' file has for that server is left
/// out, and any other is sealed with one that the file has.
class Passwords {
public:
    using Nodes = std::vector<config::RedisNode>;

    /// The file's nodes. Earlier files still serve to reveal, since the ring may outlast them.
    void learn(const Nodes& listed);

    Nodes hide(Nodes nodes) const;
    Nodes reveal(Nodes nodes) const;

private:
    Nodes listed_;
    std::map<std::string, std::string> by_server_;
    std::set<std::string> known_;
};

}  // namespace levee::fleet
