#include "cache/judge.hpp"

#include "policy/vary.hpp"

namespace levee::cache {

Verdict Judge::operator()(const store::Entry& entry) {
    if (entry.facts().policy_hash != inquiry.route->policy_hash) return Verdict::other_policy;
    if (vary_ != entry.vary()) {
        vary_ = entry.vary();
        policy::make_variant(worker.variant, *vary_, inquiry);
    }
    if (entry.variant() != worker.variant) return Verdict::other_variant;

    using Kind = fleet::Standing::Kind;
    const fleet::Standing standing = worker.cache.purges.standing(entry, now_);
    if (standing.kind == Kind::purged) return Verdict::purged;
    in_doubt_ = standing.kind == Kind::in_doubt;
    terms_ = entry.terms();
    if (standing.kind == Kind::soft_purged) {
        terms_.expires = std::min({terms_.expires, standing.since, now_ - Time::duration(1)});
    }

    const policy::Use use = policy::use_of(terms_, inquiry, now_);
    if (use == policy::Use::not_for_credentials) return Verdict::not_for_credentials;
    if (use == policy::Use::refused_by_client) return Verdict::refused_by_client;
    if (in_doubt_) return Verdict::unconfirmed;
    if (use == policy::Use::fresh) return Verdict::fresh;
    return use == policy::Use::stale_while_revalidate ? Verdict::stale_while_revalidate : Verdict::expired;
}

bool Judge::stands_in(const store::Entry& entry, int status) {
    const Verdict verdict = (*this)(entry);
    // A proxy that is in touch has no excuse for serving what may have been purged.
    if (!matches(verdict) || (in_doubt_ && worker.cache.purges.in_touch())) return false;
    return covers_error(terms_, inquiry, status, now_);
}

Sighting look_in_memory(const store::Reader::Pin& pin, Judge& judge) {
    Sighting sighting;
    judge.worker.cache.memory.find(pin, judge.inquiry.key, [&](const store::Entry& entry) {
        const Verdict verdict = judge(entry);
        if (verdict < sighting.verdict) sighting = {&entry, verdict};
        return matches(verdict);
    });
    return sighting;
}

Task<store::EntryRef> look_in_redis(Worker& worker, const policy::Inquiry& inquiry) {
    const std::string vary = co_await worker.shared.read_vary(inquiry.key);
    std::string variant;
    policy::make_variant(variant, vary, inquiry);
    const store::Want want{inquiry.key, vary, variant};
    const store::Keeping keeping{.max_variants = inquiry.route->rules.max_variants};
    co_return co_await worker.shared.read(want, keeping);
}

}  // namespace levee::cache
