#include <boost/describe/enum_from_string.hpp>

#include "cache/fill.hpp"
#include "cache/judge.hpp"
#include "net/clock.hpp"

// The first half of a fill: everything that may spare the origin.
namespace levee::cache {
namespace {

using Stage = News::Stage;

/// Answers from Redis that lead to another lookup, before the fill gives up on it.
constexpr int max_lookups = 8;

template <class Enum>
Enum take_name(std::string_view& words, Enum otherwise) {
    boost::describe::enum_from_string(std::string(http::take_item(words, ' ')).c_str(), otherwise);
    return otherwise;
}

}  // namespace

store::Want Fill::want() const {
    return {inquiry_.key, flight_->vary(), flight_->variant(), seen_};
}

bool Fill::consider(Found found) {
    const store::EntryRef& entry = found.entry;
    if (!entry || entry->facts().requested <= seen_) return false;
    Judge judge(worker_, inquiry_);
    const Verdict verdict = judge(*entry);
    if (verdict == Verdict::other_variant) return false;
    seen_ = entry->facts().requested;
    if (!matches(verdict)) return false;

    known_ = entry;
    if (found.tier == Tier::redis && cache_.memory.admits(entry->key(), entry->footprint())) {
        flight_->unless_outdated([&] { cache_.memory.put(entry, rules_.max_variants); });
    }
    const bool fresh = judge.terms().expires > judge.now() && !judge.in_doubt();
    // A leader with credentials is passed on, so a fetch here would be its second.
    const bool settled = fresh || verdict == Verdict::not_for_credentials;
    flight_->announce([&](News& news) {
        news.found = found;
        if (settled) news.stage = Stage::found;
    });
    return settled;
}

/// Another fill may have ended between the leader's lookup and the start of this one.
bool Fill::search_memory() {
    Judge judge(worker_, inquiry_);
    // The doubt may be about this proxy's copy alone, and then the same entry from Redis settles it.
    if (known_ && judge(*known_) != Verdict::unconfirmed) seen_ = known_->facts().requested;
    const store::Reader::Pin pin(worker_.reader);
    const store::Entry* entry = look_in_memory(pin, judge).entry;
    return entry != known_.get() && consider({entry, Tier::memory});
}

Task<bool> Fill::search_copies() {
    const store::Keeping keeping{.hot = worker_.heat.is_hot(inquiry_.key),
                                 .max_variants = rules_.max_variants};
    store::EntryRef entry = co_await worker_.shared.read(want(), keeping);
    co_return consider({std::move(entry), Tier::redis});
}

Task<bool> Fill::search_redis() {
    // A hot key's reads are spread over its copies, and a moving key's go to its new node: its owner comes
    // last. And a plain read costs Redis a fraction of a claim, which is worth a second round trip now and
    // then.
    const bool copies_first = worker_.redis_luck.is_good() || worker_.heat.is_hot(inquiry_.key) ||
                              worker_.shared.layout().is_switching(store::place_of(inquiry_.key));
    bool settled = false;
    if (copies_first) settled = co_await search_copies();
    if (!settled) settled = co_await ask_owner(copies_first);
    worker_.redis_luck.note(settled && !waited_ && flight_->vary().empty());
    co_return settled;
}

Task<bool> Fill::ask_owner(bool copies_first) {
    using State = store::Claim::State;
    const Duration give_up = worker_.loop.uptime() + worker_.pool_for(inquiry_).origin().config.timeout;
    store::LeaseBoard::Ticket ticket(cache_.lease_board, worker_.loop);
    for (int lookups = 0; lookups < max_lookups && worker_.loop.uptime() <= give_up;) {
        store::Claim claim = co_await worker_.shared.claim(want(), ticket.name());
        lease_ = std::move(claim.lease);
        if (consider({std::move(claim.entry), Tier::redis})) co_return true;
        switch (claim.state) {
            case State::varies:
                flight_->learn_vary(claim.vary);
                if (copies_first && co_await search_copies()) co_return true;
                [[fallthrough]];
            case State::look_again: ++lookups; break;
            case State::held: {
                const Heard heard = co_await wait_for_holder(ticket, claim.left);
                if (heard != Heard::look_again) co_return heard == Heard::settled;
                break;
            }
            case State::leased:
            case State::unanswered:
                if (copies_first || (cache_.topology.settings.copies == 1 && lease_)) co_return false;
                co_return co_await search_copies();
        }
    }
    co_return false;
}

Task<Fill::Heard> Fill::wait_for_holder(store::LeaseBoard::Ticket& ticket, Duration timeout) {
    const net::Counted counted(worker_.stats.lease_waiters);
    if (!std::exchange(waited_, true)) flight_->announce([](News& news) { news.waited = true; });
    const std::optional<std::string> message = co_await ticket.wait(timeout);
    std::string_view words = message ? *message : std::string_view();
    const std::string_view kind = http::take_item(words, ' ');
    if (kind == lease_news::alone) co_return Heard::fetch_alone;
    if (kind == lease_news::failed) {
        co_await end_failed(take_name(words, origin::Failure::origin_closed));
    } else if (kind == lease_news::unstorable) {
        flight_->announce([&](News& news) {
            news.stage = Stage::unstorable;
            news.storability = take_name(words, policy::Storability::no_store);
            news.status = static_cast<int>(http::parse_number(http::take_item(words, ' ')).value_or(0));
            news.anonymous = words == "1";
        });
    } else {
        co_return Heard::look_again;
    }
    co_return Heard::settled;
}

}  // namespace levee::cache
