#pragma once

#include <string_view>

#include "http/date.hpp"
#include "http/message.hpp"
#include "http/names.hpp"
#include "policy/freshness.hpp"
#include "policy/inquiry.hpp"

namespace levee::policy {

LEVEE_NAMED_ENUM(Storability, storable, uncacheable_status, no_store, marked_private, has_set_cookie,
                 varies_on_anything, event_stream, needs_public, no_freshness, already_stale, too_large)

/// One sentence for `levee explain`: what this outcome means, and what would change it.
std::string_view describe(Storability storability);

/// When a fetch went out and when its head came back.
struct Timing {
    Time requested;
    Time answered;
};

struct Assessment {
    Storability storability = Storability::storable;
    Terms terms;  ///< Only if it is storable.
};

/// Decides whether the answer to a GET may be stored and shared, and on what terms. `chance`, uniform in
/// [0, 1), draws the jitter.
Assessment assess(const Inquiry& inquiry, const http::Response& response, Timing timing, double chance);

/// Whether compressing this response is allowed and likely to pay, its size aside.
bool is_compressible(const http::Response& response, const Rules& rules);

bool is_event_stream(const http::Response& response);

}  // namespace levee::policy
