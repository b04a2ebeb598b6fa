#pragma once

#include "cache/client.hpp"
#include "policy/inquiry.hpp"

namespace levee::server {

/// What answers the requests of a listener, on that listener's loop.
class Handler {
public:
    /// Answers if that takes no waiting. Only the request and the peer of `inquiry` are filled in.
    virtual bool answer_now(policy::Inquiry& inquiry, cache::Client& client) = 0;

    /// Answers what `answer_now` did not.
    virtual Task<> answer(policy::Inquiry& inquiry, cache::Client& client) = 0;

    virtual void refuse(http::Flaw flaw, cache::Client& client) = 0;

protected:
    ~Handler() = default;
};

}  // namespace levee::server
