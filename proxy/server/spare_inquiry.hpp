#pragma once

#include <memory>

#include "policy/inquiry.hpp"

namespace levee::server {

/// A connection has an inquiry only while it has a request. Each thread keeps a few between requests, with
/// the room that their fields and keys have grown to, and lends the latest first.
struct GiveBackInquiry {
    void operator()(policy::Inquiry* inquiry) const;
};
using LentInquiry = std::unique_ptr<policy::Inquiry, GiveBackInquiry>;

/// All but its peer is left over from another request.
LentInquiry borrow_inquiry(const policy::Peer& peer);

}  // namespace levee::server
