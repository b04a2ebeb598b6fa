#include "cache/fill.hpp"
#include "cache/parts.hpp"
#include "net/clock.hpp"

// The last part of a fill: a storable body's way to those who wait, and into the tiers.
namespace levee::cache {

using store::piece_size;

void Fill::choose_tiers() {
    const std::uint64_t size = head_->facts().body_size;
    in_memory_ = cache_.memory.size() > 0 && size <= largest_in_memory(cache_) &&
                 (flight_->has_followers() || cache_.memory.admits(inquiry_.key, size));

    // A response that is of use only to be revalidated would cost Redis a write for every read.
    const policy::Terms& terms = head_->terms();
    in_redis_ =
        terms.expires + std::max(terms.stale_while_revalidate, terms.stale_if_error) > net::wall_clock() &&
        !worker_.shared.layout().writers(store::place_of(inquiry_.key), false).empty();
}

Task<> Fill::receive(origin::Call& call) {
    const Window& window = flight_->window();
    const auto show_received = [&] { flight_->announce([&](News& news) { news.received = window.size(); }); };
    while (!call.done()) {
        origin::Call::Chunk chunk = co_await call.read_body();
        if (chunk.failure != origin::Failure::none) {
            co_await end_failed(chunk.failure);
            co_return;
        }
        while (!chunk.data.empty()) {
            if (window.last_piece().size() == piece_size) {
                show_received();
                co_await store_piece();
                if (!in_memory_ && !in_redis_ && !co_await wait_for_slowest()) co_return;
            }
            chunk.data.remove_prefix(flight_->write([&](Window& body) { return body.append(chunk.data); }));
        }
        // The last bytes wait until the entry is in memory, so that whoever has them all gets a hit next.
        if (!call.done()) show_received();
    }

    std::string_view body = window.last_piece();
    if (window.size() > piece_size) {
        co_await store_piece();
        body = {reinterpret_cast<const char*>(window.checksums().data()),
                window.checksums().size() * sizeof(std::uint64_t)};
    }
    store::Facts facts = head_->facts();
    facts.body_size = window.size();
    co_await complete(head_->with_body(facts, body));
}

Task<> Fill::store_piece() {
    const Window& window = flight_->window();
    flight_->write([](Window& body) { body.seal(); });
    const bool storable = window.size() <= rules_.max_object_size;
    in_memory_ = in_memory_ && storable && window.size() <= largest_in_memory(cache_);
    in_redis_ = in_redis_ && storable;
    if (!in_memory_ && !in_redis_) co_return;

    const store::EntryRef piece =
        make_part(*head_, PartKey(*head_, window.checksums().size() - 1), window.last_piece());
    if (in_memory_) keep_part_in_memory(worker_, *head_, piece);
    if (in_redis_) in_redis_ = co_await share_part(worker_, *head_, piece) == store::Stored::yes;
}

/// With no tier behind the window, a client that falls out of it must get its pieces from the origin again.
/// So the fill waits for the slowest, but only briefly while that holds another up. False once everybody has
/// left.
Task<bool> Fill::wait_for_slowest() {
    constexpr Duration grace = std::chrono::seconds(1);
    end_lease(lease_news::alone);
    const Window& window = flight_->window();
    const std::uint64_t needed = window.kept_from_next();
    if (needed > 0) flight_->close();
    const Duration began = worker_.loop.uptime();
    net::Signal moved(worker_.loop);
    for (;;) {
        const std::optional<Flight::Spread> spread = flight_->spread(moved.waker());
        if (!spread || spread->slowest >= needed) co_return spread.has_value();
        if (spread->fastest >= window.size() && worker_.loop.uptime() - began > grace) co_return true;
        // A client that stops reading runs into its own deadline.
        co_await moved.wait(grace);
    }
}

Task<> Fill::complete(store::EntryRef entry) {
    const Time now = net::wall_clock();
    const bool reusable = can_be_reused(entry->terms(), now);
    if (reusable) {
        cache_.uncacheable.clear(inquiry_);
    } else {
        cache_.uncacheable.mark(inquiry_, now);
    }

    if (entry->facts().body_size > rules_.max_object_size) {
        in_memory_ = in_redis_ = false;
    } else if (!entry->in_pieces()) {
        in_memory_ = in_memory_ || (flight_->has_followers() && cache_.memory.size() > 0);
    }
    const bool current = flight_->unless_outdated([&] {
        if (in_memory_) cache_.memory.put(entry, rules_.max_variants);
    });
    flight_->announce([&](News& news) {
        news.stage = News::Stage::complete;
        news.answer = entry;
        news.length = entry->facts().body_size;
        news.received = flight_->window().size();
        news.stored = current && (in_memory_ || in_redis_);
    });
    if (!current) co_return;

    store::Stored stored = store::Stored::no;
    if (in_redis_) {
        const store::Keeping keeping{entry->terms().useful_until(), worker_.heat.is_hot(inquiry_.key),
                                     rules_.max_variants};
        stored = co_await worker_.shared.store(entry, keeping, lease_.get());
    }
    end_lease(stored == store::Stored::no || !reusable ? lease_news::alone : "");
}

}  // namespace levee::cache
