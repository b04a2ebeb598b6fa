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
    Server(const config::Address& address, const net::TlsClient& tls, std::string_view kind)
        : url(address.is_unix() ? address.text() : (address.tls ? "https://" : "http://") + address.text()),
          host(address, tls),
          health(std::string(kind) + ' ' + url, "is down", "is up"),
          checks(std::string(kind) + ' ' + url, "fails its health check", "passes its health check") {}

    const std::string url;
    net::Host host;
    net::Health health;  ///< As of the last attempt to connect.
    net::Health checks;
};

/// A backend, as the whole process knows it: its servers, and the limits on what it is asked.
struct Origin {
    /// `kind` is what log lines call its servers. Throws std::runtime_error if the TLS files cannot be used.
    Origin(std::size_t its_number, const config::Origin& settings, std::string_view kind = "origin")
        : number(its_number),
          config(settings),
          default_host(settings.servers.front().is_unix() ? "localhost" : settings.servers.front().text()),
          tls(settings.tls),
          fills(settings.max_concurrent, settings.max_queued),
          passed(settings.max_passed, 0) {
        for (const config::Address& address : settings.servers) servers.emplace_back(address, tls, kind);
    }

    const std::size_t number;
    const config::Origin config;
    const std::string default_host;
    const net::TlsClient tls;
    std::deque<Server> servers;
    Gate fills;
    Gate passed;
};

}  // namespace levee::origin
