#include "cache/status.hpp"

#include "http/text.hpp"

namespace levee::cache {

Status hit_in(Tier tier, Duration ttl) {
    const Outcome fresh = tier == Tier::memory ? Outcome::memory_hit : Outcome::redis_hit;
    return {.outcome = ttl < Duration::zero() ? Outcome::stale : fresh, .detail = name_of(tier), .ttl = ttl};
}

void write_status(std::string& head, const Status& status) {
    head += "Via: 1.1 levee\r\nCache-Status: levee";
    if (!status.forward.empty()) {
        head.append("; fwd=").append(status.forward);
    } else if (status.ttl) {
        head += "; hit";
    }
    if (status.origin_status != 0) {
        head += "; fwd-status=";
        http::append_number(head, status.origin_status);
    }
    if (status.outcome == Outcome::collapsed) {
        head += "; collapsed";
    } else if (status.stored) {
        head += "; stored";
    }
    if (status.ttl) {
        head += "; ttl=";
        http::append_number(head, std::chrono::floor<std::chrono::seconds>(*status.ttl).count());
    }
    if (!status.detail.empty()) head.append("; detail=").append(status.detail);
    head += "\r\n";
}

}  // namespace levee::cache
