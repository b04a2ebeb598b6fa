#pragma once

struct ssl_ctx_st;

namespace levee::net {

/// Has a server seal its session tickets with a key that changes every hour and opens them for one more, so
/// that a stolen key exposes only those hours. The keys are the process's: a reload ends no client's session.
void use_ticket_keys(ssl_ctx_st* context);

}  // namespace levee::net
