#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "net/signal.hpp"
#include "net/stream.hpp"
#include "net/tls_context.hpp"

namespace levee::net {

/// A server that any loop may connect to. Its name is resolved off the loop, and again in the background
/// when the answer has aged, so a server that moves is followed.
class Host {
public:
    Host(config::Address address, const TlsClient& tls) : address_(std::move(address)), tls_(tls) {}

    /// Tries each of its addresses. Returns why not, if none took the connection.
    Task<std::optional<std::string>> connect(Loop& loop, Stream& stream, Duration timeout);

    const config::Address& address() const { return address_; }

private:
    struct Resolution {
        std::vector<config::IpAddress> addresses;
        std::string error = "its name did not resolve in time";
    };

    Task<std::optional<std::string>> reach(Loop& loop, Stream& stream, Duration timeout);
    Task<Resolution> resolution(Loop& loop, Duration timeout);
    Task<> resolve(Loop& loop);
    void prefer(const config::IpAddress& address);

    const config::Address address_;
    const TlsClient& tls_;
    std::mutex mutex_;
    Resolution known_;
    std::chrono::steady_clock::time_point good_until_;
    bool resolving_ = false;
    std::vector<Waker> waiting_;
};

}  // namespace levee::net
