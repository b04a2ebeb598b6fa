#pragma once

#include <atomic>
#include <cstddef>

#include <boost/intrusive/list.hpp>

#include "net/listener.hpp"
#include "server/handler.hpp"
#include "server/session.hpp"
#include "server/site.hpp"

namespace levee::server {

/// One listener on one loop, and the sessions that it has accepted.
class Server {
public:
    enum class Kind : std::uint8_t { plain, tls, admin };

    /// `site` is the loop's own, which a reload replaces. `connections` counts the sessions of all the
    /// servers that share a limit. Throws std::runtime_error.
    Server(net::Loop& loop, const config::Address& address, Kind kind, const SiteRef& site, Handler& handler,
           std::atomic<std::size_t>& connections);

    /// Takes no more connections, and has the open and the queued ones end after their requests.
    void wind_down();

private:
    Task<> accept();
    bool count_connection();
    net::Accepted take_next();
    Task<> serve(net::Accepted accepted);
    Task<bool> greet(net::Accepted& accepted, const Site& site, net::Buffer& input, policy::Peer& peer) const;
    Task<> run(Session& session);

    net::Loop& loop_;
    const Kind kind_;
    const SiteRef& site_;
    Handler& handler_;
    std::atomic<std::size_t>& connections_;
    net::Listener listener_;
    std::optional<net::Accepted> next_;  ///< Accepted, but not yet counted.
    boost::intrusive::list<Session, boost::intrusive::constant_time_size<false>> sessions_;
    bool winding_down_ = false;
};

}  // namespace levee::server
