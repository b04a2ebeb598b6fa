#include "cache/fill.hpp"

#include <array>

#include <fmt/core.h>

#include "cache/compression.hpp"
#include "cache/invalidation.hpp"
#include "cache/judge.hpp"
#include "net/clock.hpp"
#include "policy/forwarding.hpp"
#include "policy/stored_head.hpp"
#include "policy/tags.hpp"
#include "policy/validators.hpp"
#include "policy/vary.hpp"

namespace levee::cache {
namespace {

/// Rather than about the origin's state, or about how one client asked.
bool is_about_page(int status) {
    constexpr std::array about_request{400, 406, 408, 413, 414, 429, 431};
    return status < 500 && !std::ranges::contains(about_request, status);
}

}  // namespace

using origin::Failure;
using policy::Storability;
using Stage = News::Stage;

bool can_be_reused(const policy::Terms& terms, Time now) {
    return terms.expires + terms.stale_while_revalidate > now;
}

void Fill::start(Worker& worker, std::shared_ptr<Flight> flight, Purpose purpose) {
    worker.loop.spawn(run(worker, std::move(flight), purpose));
}

void Fill::adopt(Worker& worker, std::shared_ptr<Flight> flight, origin::Call call, store::Mark mark) {
    worker.loop.spawn(run_adopted(worker, std::move(flight), std::move(call), mark));
}

Fill::Fill(Worker& worker, std::shared_ptr<Flight> flight)
    : worker_(worker),
      cache_(worker.cache),
      flight_(std::move(flight)),
      inquiry_(flight_->inquiry()),
      rules_(inquiry_.route->rules),
      known_(flight_->news().found.entry) {}

Fill::~Fill() {
    cache_.flights.remove(*flight_);
    flight_->announce([](News& news) {
        if (news.stage != Stage::looking && news.stage != Stage::arriving) return;
        news.stage = Stage::failed;
        news.failure = Failure::origin_closed;
    });
}

Task<> Fill::run(Worker& worker, std::shared_ptr<Flight> flight, Purpose purpose) {
    Fill fill(worker, std::move(flight));
    // The client that set off a refresh gets its answer first.
    if (purpose == Purpose::refresh) co_await worker.loop.yield();
    if (purpose != Purpose::alone) {
        if (fill.search_memory()) co_return;
        if (worker.shared.enabled() && co_await fill.search_redis()) co_return;
    }
    if (purpose == Purpose::refresh) worker.stats.refreshes.add();
    co_await fill.fetch();
}

Task<> Fill::run_adopted(Worker& worker, std::shared_ptr<Flight> flight, origin::Call call,
                         store::Mark mark) {
    Fill fill(worker, std::move(flight));
    fill.mark_ = mark;
    co_await fill.take_response(std::move(call));
}

Task<> Fill::fetch() {
    std::function<void(const http::Response&)> on_interim = [this](const http::Response& interim) {
        Seat* leader = flight_->leader();
        if (leader == nullptr) return;
        write_passed_response(leader->interim_heads.emplace_back(), interim, rules_, net::wall_clock());
        flight_->announce([](News&) {});
    };
    origin::Pool& pool = worker_.pool_for(inquiry_);
    mark_ = co_await cache_.purges.mark(worker_.loop);
    if (lease_) lease_->overtaken = [this] { return is_overtaken(); };
    // After the mark: a purge that this does not see will kill the new entry too.
    bool conditional = known_ && known_->terms().has_validator &&
                       Judge(worker_, inquiry_)(*known_) < Verdict::not_for_credentials;
    for (;; conditional = false) {
        origin::Call call(pool, "GET");
        write_shared_request(call.request, inquiry_, pool.origin().default_host);
        std::string stored_head;
        http::Response stored;
        if (conditional) {
            stored = read_stored_head(known_->shown(stored_head), known_->hidden(), rules_);
            policy::write_conditions(call.request, stored);
        }
        call.request += "\r\n";

        const Failure failure = co_await call.fetch(worker_.loop, on_interim);
        if (failure != Failure::none) {
            co_await end_failed(failure);
        } else if (!conditional || call.response().status != 304) {
            co_await take_response(std::move(call));
        } else if (policy::validates(call.response(), stored)) {
            co_await take_not_modified(call, std::move(stored));
        } else {
            continue;
        }
        co_return;
    }
}

/// Until the head has come, the tags are taken to be those of the entry before.
bool Fill::is_overtaken() const {
    const fleet::PurgeTable& table = cache_.purges.table();
    if (table.version() == mark_.version) return false;
    store::EntryRef outline = head_;
    if (!outline) {
        outline = store::Entry::make({.stamp = mark_.stamp},
                                     {.key = inquiry_.key, .tags = known_ ? known_->tags() : ""});
        outline->set_checked(mark_.version);
    }
    const bool purged = table.standing(*outline).kind == fleet::Standing::Kind::purged;
    if (purged) flight_->close();
    return purged;
}

policy::Assessment Fill::assess(const origin::Call& call, const http::Response& response) {
    // A stale page is worth more than an error, even one that may be stored.
    if (known_ && Judge(worker_, inquiry_).stands_in(*known_, response.status))
        return {Storability::uncacheable_status};
    return policy::assess(inquiry_, response, {call.sent_at(), call.heard_at()}, worker_.dice.chance());
}

store::EntryRef Fill::make_head(const origin::Call& call, const http::Response& response,
                                const policy::Terms& terms, std::vector<std::string_view> more_tags) {
    flight_->learn_vary(policy::vary_of(response));
    const bool compressible =
        is_compressible(response, rules_) && (!response.length || is_worth_compressing(*response.length));
    const policy::StoredHead head = make_stored_head(response, rules_, compressible, call.heard_at());
    const store::Facts facts{.requested = call.sent_at(),
                             .stamp = mark_.stamp,
                             .terms = terms,
                             .body_size = response.length.value_or(0),
                             .body_id = worker_.dice.roll(),
                             .policy_hash = inquiry_.route->policy_hash,
                             .status = static_cast<std::uint16_t>(response.status),
                             .compressible = compressible};
    std::ranges::copy(policy::tags_of(response.fields), std::back_inserter(more_tags));
    store::EntryRef entry = store::Entry::make(facts, {inquiry_.key, flight_->vary(), flight_->variant(),
                                                       head.shown, head.hidden, fleet::pack_tags(more_tags)});
    entry->set_checked(mark_.version);
    return entry;
}

Task<> Fill::take_response(origin::Call call) {
    const http::Response& response = call.response();
    const std::optional<std::uint64_t> length = call.done() ? 0 : response.length;
    policy::Assessment assessment = assess(call, response);
    if (assessment.storability == Storability::storable && !can_hold(cache_, length.value_or(0))) {
        assessment.storability = Storability::too_large;
    }
    if (assessment.storability != Storability::storable) {
        const int status = response.status;
        if (Seat* leader = flight_->leader()) leader->call.emplace(std::move(call));
        co_await end_unstorable(assessment.storability, status);
        co_return;
    }

    head_ = make_head(call, response, assessment.terms);
    choose_tiers();
    flight_->write([&](Window& window) { window.expect(length); });
    flight_->announce([&](News& news) {
        news.stage = Stage::arriving;
        news.answer = head_;
        news.length = length;
        news.stored = in_memory_ || in_redis_;
    });
    co_await receive(call);
}

Task<> Fill::take_not_modified(const origin::Call& call, http::Response stored) {
    // A purge of the old tags that overtook the 304 must hold too.
    std::vector<std::string_view> old_tags = policy::tags_of(stored.fields);
    policy::apply_not_modified(stored, call.response());
    stored.length = known_->facts().body_size;
    const policy::Assessment assessment = assess(call, stored);
    head_ = make_head(call, stored, assessment.terms, std::move(old_tags));
    const store::EntryRef entry = head_->with_body(known_->facts(), known_->body());
    if (assessment.storability != Storability::storable) {
        if (Seat* leader = flight_->leader()) leader->own_entry = entry;
        co_await end_unstorable(assessment.storability, stored.status);
        co_return;
    }

    choose_tiers();
    for (std::size_t index = 0; in_redis_ && index < entry->piece_count(); ++index) {
        worker_.shared.extend(PartKey(*entry, index).text(), entry->terms().useful_until());
    }
    flight_->announce([](News& news) { news.revalidated = true; });
    co_await complete(entry);
}

Task<> Fill::end_unstorable(Storability storability, int status) {
    const Time now = net::wall_clock();
    if (status < 500) cache_.uncacheable.mark(inquiry_, now);
    co_await end_lease_first(fmt::format("{} {} {} {:d}", lease_news::unstorable, name_of(storability),
                                         status, inquiry_.anonymous()));
    flight_->announce([&](News& news) {
        news.stage = Stage::unstorable;
        news.storability = storability;
        news.status = status;
        news.anonymous = inquiry_.anonymous();
    });

    // The origin has answered, so the expired entry must not stand in for it again.
    if (known_ && Judge(worker_, inquiry_)(*known_) != Verdict::fresh && inquiry_.anonymous() &&
        is_about_page(status)) {
        co_await invalidate(worker_, {inquiry_.key});
    }
}

/// Before those who wait here are told, or a client that tried again at once could be told the same by the
/// lease.
Task<> Fill::end_lease_first(std::string news) {
    std::optional<redis::Answer> released;
    if (lease_) released = lease_->release(news);
    if (released) co_await *released;
}

Task<> Fill::end_failed(Failure failure) {
    // This proxy's own limit says nothing about the origin.
    std::string news =
        failure == Failure::origin_busy ? "" : fmt::format("{} {}", lease_news::failed, name_of(failure));
    co_await end_lease_first(std::move(news));
    flight_->announce([&](News& told) {
        told.stage = Stage::failed;
        told.failure = failure;
    });
}

void Fill::end_lease(std::string_view news) {
    if (lease_) lease_->release(news);
    lease_.reset();
}

}  // namespace levee::cache
