#pragma once

#include <string>

#include "kit/client.hpp"
#include "kit/process.hpp"
#include "kit/proxy.hpp"

namespace kit {

struct Outcome {
    int exit_code = 0;
    std::string output;
};

Outcome run_program(const std::string& program, const Arguments& arguments);

/// For one name, and signed by itself: whoever trusts its file trusts nobody else.
class Certificate {
public:
    explicit Certificate(std::string name = site);

    /// Another, in the same files.
    void renew() const;

    const std::string& name() const { return name_; }
    std::string file() const { return folder_.path() + "/certificate.pem"; }
    std::string key_file() const { return folder_.path() + "/key.pem"; }
    /// As a proxy's configuration names the two files.
    std::string keys() const { return "certificate: " + file() + ", key: " + key_file(); }

private:
    std::string name_;
    Scratch folder_;
};

/// A proxy with a TLS listener beside its plain one.
class SecureProxy : public Proxy {
public:
    /// `tls_keys` go into the `tls` section.
    explicit SecureProxy(const Origin& origin, const Certificate& certificate,
                         const std::string& settings = "", const std::string& tls_keys = "");

    std::uint16_t tls_port() const { return tls_port_; }
    std::string url(const std::string& target) const;

    /// Asks for the target by the certificate's name, and trusts only that certificate.
    Outcome curl(const std::string& target, Arguments arguments = {}) const;
    Outcome curl(const Certificate& expected, const std::string& target, Arguments arguments = {}) const;

private:
    const Certificate& certificate_;
    std::uint16_t tls_port_;
};

/// Carries each connection's bytes on to a loopback port, so that the kit's plain clients and origins can
/// stand behind TLS, IPv6 or a Unix socket.
class Bridge : public Endpoint {
public:
    /// Takes plain connections, and reaches the proxy by TLS with this offer for ALPN.
    static Bridge into(const SecureProxy& proxy, const std::string& protocol = "http/1.1");

    // These reach the origin as it is.
    static Bridge from_tls(const Certificate& certificate, const Origin& origin);
    static Bridge from_ipv6(const Origin& origin);
    static Bridge from_unix(const std::string& path, const Origin& origin);

private:
    /// Both are options for Node.js, as JSON.
    Bridge(const std::string& near, const std::string& far);

    Process process_;
};

}  // namespace kit
