#pragma once

#include <atomic>
#include <deque>
#include <string>

#include "config/config.hpp"
#include "net/health.hpp"
#include "net/host.hpp"
#include "origin/gate.hpp"

namespace levee::origin {

struct Server {
    explicit Server(const config::Address& address)
        : url("http://" + address.text()), host(address), health("origin " + url, "is down", "is up") {}

    const std::string url;
    net::Host host;
    net::Health health;  ///< As of the last attempt to connect.
};

/// A backend, as the whole process knows it: its servers, and the limits on what it is asked.
struct Origin {
    explicit Origin(const config::Origin& settings)
        : config(settings),
          default_host(settings.servers.front().text()),
          servers(settings.servers.begin(), settings.servers.end()),
          fills(settings.max_concurrent, settings.max_queued),
          passed(settings.max_passed, 0) {}

    const config::Origin& config;
    const std::string default_host;
    std::deque<Server> servers;
    Gate fills;
    Gate passed;
};

}  // namespace levee::origin
