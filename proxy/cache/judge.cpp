#include "cache/judge.hpp"

#include "policy/vary.hpp"

namespace levee::cache {

Verdict Judge::operator()(const store::Entry& entry) {
    if (entry.facts().policy_hash != inquiry_.route->policy_hash) return Verdict::other_policy;
    if (vary_ != entry.vary()) {
        vary_ = entry.vary();
        policy::make_variant(worker_.variant, *vary_, inquiry_);
    }
    if (entry.variant() != worker_.variant) return Verdict::other_variant;
    switch (policy::use_of(entry.terms(), inquiry_, now_)) {
        case policy::Use::fresh: return Verdict::fresh;
        case policy::Use::stale_while_revalidate: return Verdict::stale_while_revalidate;
        case policy::Use::refused_by_client: return Verdict::refused_by_client;
        case policy::Use::not_for_credentials: return Verdict::not_for_credentials;
        case policy::Use::expired: break;
    }
    return Verdict::expired;
}

Sighting look_in_memory(const store::Reader::Pin& pin, Worker& worker, const policy::Inquiry& inquiry,
                        Time now) {
    Judge judge(worker, inquiry, now);
    Sighting sighting;
    worker.cache.memory.find(pin, inquiry.key, [&](const store::Entry& entry) {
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
