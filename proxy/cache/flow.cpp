#include "cache/flow.hpp"

#include "cache/fill.hpp"
#include "cache/judge.hpp"
#include "cache/passage.hpp"
#include "cache/serve.hpp"
#include "net/clock.hpp"
#include "policy/forwarding.hpp"
#include "policy/key.hpp"

// A request's way: look up, join a flight (whose fill searches Redis, fetches and stores), serve. What cannot
// be shared is passed on.
namespace levee::cache {
namespace {

using namespace std::chrono_literals;
using policy::Storability;
using store::EntryRef;
using Stage = News::Stage;

/// A request that this many flights have been of no use to fetches alone; after as many again it is passed.
constexpr int max_flights = 4;

/// How long a request waits for a whole body, to get it compressed or to learn its length for a range.
constexpr Duration patience_for_coding = 100ms;
constexpr Duration patience_for_length = 1s;

/// A range further than this ahead of a fill is asked of the origin.
constexpr std::uint64_t reach_of_a_fill = 4 * store::piece_size;

/// For an entry that the judge has just found usable.
void refresh_if_due(const Judge& judge, const store::Entry& entry, Tier tier) {
    Worker& worker = judge.worker;
    const policy::Inquiry& inquiry = judge.inquiry;
    const policy::Terms& terms = judge.terms();
    const bool due = terms.expires <= judge.now() || (inquiry.route->rules.early_refresh &&
                                                      refresh_due(terms, judge.now(), worker.dice.chance()));
    if (!due || inquiry.demands.no_store || !entry.claim_refresh(judge.now(), terms.fetch_time + 100ms))
        return;
    if (auto flight = worker.cache.flights.board(nullptr, {inquiry, entry.vary(), {&entry, tier}})) {
        Fill::start(worker, std::move(flight), Fill::Purpose::refresh);
    }
}

class Way {
public:
    static Task<> run(Exchange exchange) {
        Way way(exchange);
        for (Step step = Step::look_up; step != Step::done;) {
            switch (step) {
                case Step::look_up: step = way.look_up(); break;
                case Step::join: step = co_await way.join(); break;
                case Step::serve: step = co_await way.serve_entry(); break;
                case Step::pass: step = co_await way.pass(); break;
                case Step::done: break;
            }
        }
    }

private:
    enum class Step : std::uint8_t { look_up, join, serve, pass, done };

    explicit Way(const Exchange& exchange)
        : exchange_(exchange), worker_(exchange.worker), cache_(worker_.cache), inquiry_(exchange.inquiry) {}

    Step look_up() {
        Judge judge(worker_, inquiry_);
        const store::Reader::Pin pin(worker_.reader);
        if (const store::Entry* entry = look_in_memory(pin, judge).entry) {
            if (const auto step = consider({entry, Tier::memory})) return *step;
        }
        if (flights_ >= 2 * max_flights) return Step::pass;
        if (cache_.uncacheable.has(inquiry_, judge.now()) && !inquiry_.demands.only_if_cached) {
            if (!stale_.entry) return Step::pass;
            alone_ = true;
        }
        return Step::join;
    }

    /// Says what to do if the entry settles that, and otherwise learns from it.
    std::optional<Step> consider(Found found) {
        Judge judge(worker_, inquiry_);
        const Verdict verdict = judge(*found.entry);
        if (verdict != Verdict::other_policy) vary_ = found.entry->vary();
        switch (verdict) {
            case Verdict::fresh:
            case Verdict::stale_while_revalidate:
                refresh_if_due(judge, *found.entry, found.tier);
                return serve_next(found.entry, hit_in(found.tier, judge.ttl()));
            case Verdict::not_for_credentials: return Step::pass;
            case Verdict::refused_by_client:
                alone_ = true;
                forward_ = forward::request;
                stale_ = std::move(found);
                break;
            case Verdict::expired:
            case Verdict::unconfirmed:
                forward_ = forward::stale;
                stale_ = std::move(found);
                break;
            case Verdict::other_variant:
                if (!stale_.entry) forward_ = forward::vary_miss;
                break;
            case Verdict::purged:
            case Verdict::other_policy: stale_ = {}; break;
        }
        return std::nullopt;
    }

    Task<Step> join() {
        if (inquiry_.demands.only_if_cached || inquiry_.demands.no_store)
            co_return co_await look_without_fetching();
        alone_ = alone_ || flights_ >= max_flights;
        ++flights_;
        Seat seat(worker_.loop, worker_.stats.waiters);
        if (auto flight = cache_.flights.board(&seat, {inquiry_, vary_, stale_, alone_})) {
            Fill::start(worker_, std::move(flight), alone_ ? Fill::Purpose::alone : Fill::Purpose::miss);
        }
        co_return co_await follow(seat);
    }

    Task<Step> follow(Seat& seat) {
        const Duration seated = worker_.loop.uptime();
        for (EntryRef considered = stale_.entry;;) {
            while (!seat.interim_heads.empty()) {
                exchange_.client.new_head() = seat.interim_heads.front();
                seat.interim_heads.erase(seat.interim_heads.begin());
                co_await exchange_.client.inform();
            }
            const News news = seat.flight().news();
            if (news.found.entry && news.found.entry != considered && !news.answer) {
                considered = news.found.entry;
                if (const auto step = consider(news.found)) {
                    if (news.waited && status_.outcome == Outcome::redis_hit)
                        status_ = {Outcome::collapsed, forward_};
                    co_return *step;
                }
            }
            switch (news.stage) {
                case Stage::looking:
                    // Another proxy shares its fill only once that is whole, which for a large file is too
                    // late for a range.
                    if (inquiry_.ranged && news.waited &&
                        worker_.loop.uptime() - seated > patience_for_length) {
                        passed_because_ = "range_ahead_of_fill";
                        co_return Step::pass;
                    }
                    co_await seat.changed(inquiry_.ranged ? net::Loop::sweep_period : net::Signal::forever);
                    break;
                case Stage::found: co_return Step::look_up;
                case Stage::arriving:
                case Stage::complete: co_return co_await take_answer(seat, news);
                case Stage::unstorable: co_return co_await take_unstorable(seat, news);
                case Stage::failed: co_return take_failure(news.failure);
            }
        }
    }

    Task<Step> take_answer(Seat& seat, News news) {
        // Only the leader takes what it could not have taken from storage.
        const Verdict verdict = Judge(worker_, inquiry_)(*news.answer);
        if (!seat.leads() && !is_usable(verdict)) {
            if (verdict == Verdict::other_variant) {
                vary_ = news.answer->vary();
            } else {
                seat.flight().close();
                // Unless a purge has overtaken it, the next fetch would be of no more use to others.
                alone_ = matches(verdict) && news.answer->terms().expires <= net::wall_clock();
            }
            co_return verdict == Verdict::not_for_credentials ? Step::pass : Step::look_up;
        }

        const Duration give_up = worker_.loop.uptime() + patience_for_whole(news);
        while (news.stage == Stage::arriving && news.received <= store::piece_size &&
               worker_.loop.uptime() < give_up) {
            co_await seat.changed(net::Loop::sweep_period);
            news = seat.flight().news();
        }
        if (news.stage == Stage::failed) co_return take_failure(news.failure);

        Status status{.outcome = Outcome::collapsed, .forward = forward_, .stored = news.stored};
        if (seat.leads()) status.outcome = news.revalidated ? Outcome::revalidated : Outcome::miss;
        if (news.revalidated) status.origin_status = 304;
        if (seat.leads() && !news.stored) status.detail = "not_admitted";
        if (news.revalidated || (news.stage == Stage::complete && !news.answer->in_pieces())) {
            co_return serve_next(news.answer, status);
        }
        if (inquiry_.ranged && select(exchange_, *news.answer, news.length, net::wall_clock()).first >
                                   news.received + reach_of_a_fill) {
            passed_because_ = "range_ahead_of_fill";
            co_return Step::pass;
        }
        co_await serve_arriving(exchange_, seat, news, status);
        co_return Step::done;
    }

    Duration patience_for_whole(const News& news) const {
        if (inquiry_.ranged && !news.length) return patience_for_length;
        const bool coded = news.answer->facts().compressible &&
                           preferred_coding(inquiry_.request.fields) != http::Coding::identity;
        return coded ? patience_for_coding : 0ms;
    }

    Task<Step> take_unstorable(Seat& seat, const News& news) {
        Status status = unstored(news.storability);
        if (seat.own_entry) {
            status.origin_status = 304;
            co_return serve_next(seat.own_entry, status);
        }
        if (const auto step = serve_stale(news.status, news.status, "stale_if_error")) co_return *step;
        if (seat.call) {
            // The fill asked for the whole, which is not what this client wants.
            if (inquiry_.ranged && news.status == 200) co_return Step::pass;
            co_await relay(exchange_, *seat.call, status, Relayed::fill);
            co_return Step::done;
        }
        // A failing origin is asked under the limit on fills.
        alone_ = news.status >= 500;
        // What a request with credentials could not share, an anonymous one still may.
        co_return alone_ || (inquiry_.anonymous() && !news.anonymous) ? Step::look_up : Step::pass;
    }

    Step take_failure(origin::Failure failure) {
        if (const auto step = serve_stale(status_of(failure), 0, name_of(failure))) return *step;
        serve_failure(exchange_, failure, forward_);
        return Step::done;
    }

    /// In place of an error, if there is something that may stand in for it.
    std::optional<Step> serve_stale(int error, int origin_status, std::string_view why) {
        Judge judge(worker_, inquiry_);
        if (!stale_.entry || !judge.stands_in(*stale_.entry, error)) return std::nullopt;
        if (judge.in_doubt()) why = name_of(Verdict::unconfirmed);
        return serve_next(stale_.entry, {Outcome::stale, forward_, why, origin_status, false, judge.ttl()});
    }

    Step serve_next(EntryRef entry, const Status& status) {
        entry_ = std::move(entry);
        status_ = status;
        return Step::serve;
    }

    Task<Step> serve_entry() {
        const bool served = co_await serve(exchange_, entry_, status_);
        if (served) co_return Step::done;
        // Its body is lost, and the origin has another now, or none.
        cache_.memory.erase(inquiry_.key, [&](const store::Entry& entry) {
            return entry.facts().body_id == entry_->facts().body_id;
        });
        stale_ = {};
        alone_ = true;
        co_return Step::look_up;
    }

    Task<Step> look_without_fetching() {
        if (flights_++ == 0) {
            const EntryRef entry = co_await look_in_redis(worker_, inquiry_);
            if (entry && consider({entry, Tier::redis}) == Step::serve) co_return Step::serve;
        }
        if (!inquiry_.demands.only_if_cached) {
            passed_because_ = "request_no_store";
            co_return Step::pass;
        }
        serve_sentence(worker_, exchange_.client, 504,
                       "The request allows only a cached response, and there is none.",
                       {.outcome = Outcome::failed, .detail = "only_if_cached"});
        co_return Step::done;
    }

    /// The request goes on as it came, beside all the others. Its response is watched, in case the key has
    /// turned cacheable.
    Task<Step> pass() {
        if (inquiry_.demands.only_if_cached) co_return co_await look_without_fetching();
        const std::uint32_t generation = cache_.flights.generation(inquiry_.key);
        const store::Mark mark = cache_.purges.table().mark();
        Passage passage(exchange_, inquiry_.anonymous() ? forward_ : forward::bypass);
        if (!co_await passage.ask()) co_return Step::done;

        Status status = unstored(Storability::needs_public);
        status.detail = passed_because_.empty() ? status.detail : passed_because_;
        const http::Response& response = passage.call().response();
        if (passed_because_.empty() && !inquiry_.demands.no_store && response.status != 206 &&
            response.status != 304) {
            const Time now = passage.call().heard_at();
            const auto [storability, terms] = assess(inquiry_, response, {passage.call().sent_at(), now}, 0);
            if (storability != Storability::storable) {
                if (response.status < 500) cache_.uncacheable.mark(inquiry_, now);
                status = unstored(storability);
            } else if (is_as_shared(response)) {
                co_return co_await adopt(passage.call(), generation, mark);
            } else {
                cache_.uncacheable.clear(inquiry_);
            }
        }
        co_await passage.relay(status);
        co_return Step::done;
    }

    /// Whether a shared fetch would have got this same response. A refusal may be of a field that it leaves
    /// out, such as an Accept-Encoding that allows nothing.
    bool is_as_shared(const http::Response& response) const {
        const bool refused = response.status >= 400 && response.status != 404 && response.status != 410;
        return !refused && !inquiry_.is_head() && !inquiry_.trimmed && !inquiry_.ranged &&
               inquiry_.request.host == policy::split_key(inquiry_.key).host &&
               !response.fields.has("Content-Encoding");
    }

    Task<Step> adopt(origin::Call& call, std::uint32_t generation, store::Mark mark) {
        Seat seat(worker_.loop, worker_.stats.waiters);
        auto flight = cache_.flights.board(&seat, {.inquiry = inquiry_, .alone = true});
        if (cache_.flights.generation(inquiry_.key) != generation) flight->outdate();
        Fill::adopt(worker_, std::move(flight), std::move(call), mark);
        ++flights_;
        co_return co_await follow(seat);
    }

    Status unstored(Storability storability) const {
        if (storability != Storability::needs_public) return {Outcome::miss, forward_, name_of(storability)};
        if (inquiry_.anonymous()) return {Outcome::miss, forward_, "lately_uncacheable"};
        return {Outcome::bypass, forward::bypass, name_of(inquiry_.credentials)};
    }

    const Exchange& exchange_;
    Worker& worker_;
    Cache& cache_;
    const policy::Inquiry& inquiry_;

    // What the request has learnt so far.
    std::string vary_;
    Found stale_;
    std::string_view forward_ = forward::uri_miss;
    std::string_view passed_because_;
    bool alone_ = false;
    int flights_ = 0;

    // What it is about to be served.
    EntryRef entry_;
    Status status_;
};

void answer_as_last_hop(const Exchange& exchange) {
    // The echo that TRACE asks for would show scripts the cookies.
    const int code = exchange.inquiry.request.method == "TRACE" ? 501 : 200;
    serve_sentence(exchange.worker, exchange.client, code, "Max-Forwards ends this request at the proxy.",
                   {.outcome = Outcome::refused, .detail = "max_forwards"});
}

Task<> bypass(Exchange exchange) {
    if (policy::forwards_left(exchange.inquiry.request) == 0U) co_return answer_as_last_hop(exchange);
    const policy::Bypass why = exchange.inquiry.bypass;
    const Status status = why == policy::Bypass::method
                              ? Status{Outcome::bypass, forward::method}
                              : Status{Outcome::bypass, forward::bypass, name_of(why)};
    Passage passage(exchange, status.forward);
    if (co_await passage.ask()) co_await passage.relay(status);
}

}  // namespace

bool answer_now(const Exchange& exchange) {
    auto& [worker, inquiry, client] = exchange;
    if (inquiry.bypass != policy::Bypass::none) return false;
    worker.heat.count(inquiry.key);

    Judge judge(worker, inquiry);
    const store::Reader::Pin pin(worker.reader);
    const auto [entry, verdict] = look_in_memory(pin, judge);
    if (!is_usable(verdict)) return false;
    refresh_if_due(judge, *entry, Tier::memory);
    return serve_now(exchange, pin, *entry, hit_in(Tier::memory, judge.ttl()), judge.now());
}

Task<> answer(const Exchange& exchange) {
    return exchange.inquiry.bypass == policy::Bypass::none ? Way::run(exchange) : bypass(exchange);
}

}  // namespace levee::cache
