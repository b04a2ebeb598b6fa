#pragma once

#include <atomic>
#include <cstddef>

#include <boost/intrusive/list.hpp>

#include "net/listener.hpp"
#include "server/http1_session.hpp"

namespace levee::server {

/// One listener on one loop, and the sessions that it has accepted.
class Server {
public:
    /// `connections` counts the sessions of all the servers that share a limit. Throws std::runtime_error.
    Server(net::Loop& loop, const config::Address& address, const config::Config& config, Handler& handler,
           std::atomic<std::size_t>& connections);

    /// Takes no more connections, and has the open ones end after their requests.
    void wind_down();

private:
    Task<> accept();
    Task<> serve(net::Accepted accepted);

    net::Loop& loop_;
    const config::Config& config_;
    Handler& handler_;
    std::atomic<std::size_t>& connections_;
    net::Listener listener_;
    boost::intrusive::list<Http1Session, boost::intrusive::constant_time_size<false>> sessions_;
};

}  // namespace levee::server
