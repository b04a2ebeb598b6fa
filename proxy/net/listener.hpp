#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "net/loop.hpp"
#include "net/stream.hpp"

namespace levee::net {

/// Checks that nothing listens there, and returns the address with a free port in place of port 0.
/// Listeners share their port, so without this a second proxy would quietly take half the traffic.
/// Throws std::runtime_error.
config::Address claim_address(const config::Address& address);

struct Accepted {
    Stream stream;
    config::IpAddress peer;
};

std::string to_text(const config::IpAddress& address);

/// The kernel spreads connections over all the listeners on one address.
class Listener {
public:
    /// Throws std::runtime_error.
    Listener(Loop& loop, const config::Address& address);
    ~Listener();

    /// Nothing once it is closed.
    Task<std::optional<Accepted>> accept();

    /// Returns the connections that were in the kernel's backlog, which closing would have reset.
    std::vector<Accepted> close();

private:
    struct Acceptor;
    Loop& loop_;
    std::unique_ptr<Acceptor> acceptor_;
    int in_a_row_ = 0;  ///< Accepted since the loop last had a turn.
};

}  // namespace levee::net
