#pragma once

#include <memory>

#include "config/config.hpp"
#include "net/tls_context.hpp"

namespace levee::server {

/// What a reload replaces. A connection keeps the one that it began under for its limits; each request goes
/// by the routes of the latest.
struct Site {
    /// Throws std::runtime_error if a certificate cannot be used.
    explicit Site(config::Config settings)
        : config(std::move(settings)),
          tls(config.tls.listen ? std::make_unique<net::TlsServer>(config.tls) : nullptr) {}

    const config::Config config;
    const std::unique_ptr<const net::TlsServer> tls;
};

using SiteRef = std::shared_ptr<const Site>;

inline std::shared_ptr<const config::Config> config_of(const SiteRef& site) {
    return {site, &site->config};
}

}  // namespace levee::server
