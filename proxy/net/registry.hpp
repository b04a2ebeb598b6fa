#pragma once

#include <cstddef>
#include <deque>
#include <mutex>

namespace levee::net {

/// The servers that a process has known, one for each configuration, numbered from 0. None is ever removed,
/// so a request may refer to one across a reload or a ring change without counting references.
template <class Server>
class Registry {
public:
    /// Makes it from its number, its configuration and `more`, unless it is here already.
    template <class Config, class... More>
    Server& get(const Config& config, const More&... more) {
        const std::scoped_lock lock(mutex_);
        for (Server& server : servers_) {
            if (server.config == config) return server;
        }
        return servers_.emplace_back(servers_.size(), config, more...);
    }

    Server& operator[](std::size_t number) const {
        const std::scoped_lock lock(mutex_);
        return servers_[number];
    }

private:
    mutable std::mutex mutex_;
    mutable std::deque<Server> servers_;
};

}  // namespace levee::net
