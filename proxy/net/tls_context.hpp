#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "net/tls.hpp"

struct ssl_ctx_st;

namespace levee::net {

using SslContext = std::shared_ptr<ssl_ctx_st>;

/// How this proxy proves itself to a server, and whom it believes about that server.
class TlsClient {
public:
    /// Throws std::runtime_error, naming the file.
    explicit TlsClient(const config::ClientTls& settings);

    /// The server must have a certificate for `host`, or for the name in the settings.
    std::unique_ptr<Tls> connect_to(const std::string& host) const;

private:
    ssl_ctx_st* context() const;

    const config::ClientTls settings_;
    mutable std::once_flag made_;
    mutable SslContext context_;
};

/// The certificates of a listener. A client gets the first that has the name it asks for, or else the first.
class TlsServer {
public:
    /// Throws std::runtime_error, naming the file.
    explicit TlsServer(const config::Tls& settings);
    TlsServer(const TlsServer&) = delete;

    /// This must outlive the handshake.
    std::unique_ptr<Tls> accept() const;

private:
    static int choose_certificate(ssl_st* ssl, int* alert, void* self);

    std::vector<SslContext> contexts_;
};

}  // namespace levee::net
