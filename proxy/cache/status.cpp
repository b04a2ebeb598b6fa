#include "cache/status.hpp"

#include "http/text.hpp"

namespace levee::cache {

using namespace std::string_view_literals;

Status hit_in(Tier tier, Duration ttl) {
    const Outcome fresh = tier == Tier::memory ? Outcome::memory_hit : Outcome::redis_hit;
    return {.outcome = ttl < Duration::zero() ? Outcome::stale : fresh, .detail = name_of(tier), .ttl = ttl};
}

void write_status(std::string& head, const Status& status) {
    using http::append, http::Decimal;
    const std::string_view way = !status.forward.empty() ? "; fwd="sv : status.ttl ? "; hit"sv : ""sv;
    append(head, "Via: 1.1 levee\r\nCache-Status: levee", way, status.forward);
    if (status.origin_status != 0) append(head, "; fwd-status=", Decimal(status.origin_status));
    if (status.outcome == Outcome::collapsed) {
        head += "; collapsed";
    } else if (status.stored) {
        head += "; stored";
    }
    if (status.ttl)
        append(head, "; ttl=", Decimal(std::chrono::floor<std::chrono::seconds>(*status.ttl).count()));
    append(head, status.detail.empty() ? ""sv : "; detail="sv, status.detail, "\r\n");
}

}  // namespace levee::cache
