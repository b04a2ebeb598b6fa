#pragma once

#include "net/loop.hpp"

namespace levee::server {

/// One client's connection, in whichever protocol.
class Session : public net::ListHook {
public:
    /// Until the connection ends.
    virtual Task<> run() = 0;

    /// Closes after the requests under way, or soon if there are none.
    virtual void wind_down() = 0;

protected:
    ~Session() = default;
};

}  // namespace levee::server
