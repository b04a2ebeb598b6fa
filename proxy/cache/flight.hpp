#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "cache/status.hpp"
#include "cache/window.hpp"
#include "net/counter.hpp"
#include "net/signal.hpp"
#include "origin/call.hpp"
#include "policy/storability.hpp"
#include "store/entry.hpp"

namespace levee::cache {

/// An entry that a tier held.
struct Found {
    store::EntryRef entry;
    Tier tier = Tier::memory;
};

/// How far a flight has come.
struct News {
    enum class Stage : std::uint8_t {
        looking,     ///< In the tiers, or for the origin's head.
        found,       ///< `found` is the end of it.
        arriving,    ///< `answer` has the head, and the body follows.
        complete,    ///< `answer` is whole.
        unstorable,  ///< The response is its own client's alone.
        failed,
    };
    Stage stage = Stage::looking;

    Found found;          ///< The best so far. It may be stale, and still good enough for some.
    bool waited = false;  ///< Another proxy is fetching it, or has meanwhile.

    store::EntryRef answer;
    std::optional<std::uint64_t> length;
    std::uint64_t received = 0;
    bool stored = false;
    bool revalidated = false;

    policy::Storability storability = policy::Storability::storable;
    int status = 0;          ///< Of the unstorable response.
    bool anonymous = false;  ///< Whether its request was.

    origin::Failure failure = origin::Failure::none;
};

class Flight;

/// A request's place on a flight, on the request's own worker.
class Seat : public boost::intrusive::list_base_hook<> {
public:
    Seat(net::Loop& loop, net::Counter& waiters) : changed_(loop), counted_(waiters) {}
    ~Seat();

    Flight& flight() const { return *flight_; }
    bool leads() const { return leads_; }

    /// Until there is more news, or more of the body. The fill's own deadlines end every flight.
    auto changed(Duration timeout = net::Signal::forever) { return changed_.wait(timeout); }

    // What the fill, which runs on the leader's worker, hands to the leader alone.
    std::vector<std::string> interim_heads;
    std::optional<origin::Call> call;  ///< With an unstorable response.
    store::EntryRef own_entry;         ///< Or, a stored body under a head that may not be shared.

private:
    friend class Flight;
    net::Signal changed_;
    net::Counted counted_;
    std::shared_ptr<Flight> flight_;
    bool leads_ = false;
    std::uint64_t position_ = 0;
};

/// One search for a response, and the requests on any worker that wait for it. A Fill drives it.
class Flight : public std::enable_shared_from_this<Flight> {
public:
    Flight(const policy::Inquiry& leader, std::string_view vary, Found known, bool open);

    /// The request that it was started for.
    const policy::Inquiry& inquiry() const { return inquiry_; }

    // For those who wait.

    void seat_leader(Seat& seat);

    /// Seats the request, if there is one, unless it is known to want another variant.
    bool admit(Seat* seat, const policy::Inquiry& inquiry, std::string_view vary);

    News news() const;

    struct Part {
        enum class State : std::uint8_t { here, not_yet, passed, ended, broken };
        State state = State::not_yet;
        Slice slice;
        std::uint64_t checksum = 0;  ///< Of a piece that has passed.
    };

    /// The body from this offset. The seat has no more need of what is before it.
    Part read(Seat& seat, std::uint64_t offset);

    /// Nobody joins from now on.
    void close();

    /// What it finds or fetches from now on is out of date, and stays out of the tiers.
    void outdate();

    // For the fill.

    /// Changes the news and wakes everybody.
    template <class Change>
    void announce(Change change) {
        const std::scoped_lock lock(mutex_);
        change(news_);
        wake_all();
    }

    /// Runs `keep` unless the flight is outdated, and so that it cannot become outdated meanwhile.
    template <class Keep>
    bool unless_outdated(Keep keep) {
        const std::scoped_lock lock(mutex_);
        if (!outdated_) keep();
        return !outdated_;
    }

    /// Changes the body. Readers see new bytes only once the news has `received` them.
    template <class Change>
    auto write(Change change) {
        const std::scoped_lock lock(mutex_);
        return change(window_);
    }
    const Window& window() const { return window_; }

    void learn_vary(std::string_view vary);
    const std::string& vary() const { return vary_; }
    const std::string& variant() const { return variant_; }

    Seat* leader() const { return leader_; }
    bool has_followers() const;

    struct Spread {
        std::uint64_t slowest;  ///< Of those within the window, if any are.
        std::uint64_t fastest;
    };

    /// The offsets that the seats have reached; nothing if all have left. `moved` wakes when one changes.
    std::optional<Spread> spread(const net::Waker& moved);

private:
    friend class Seat;
    void take(Seat& seat);
    void vacate(Seat& seat);
    void wake_all();
    void note_movement();

    policy::Inquiry inquiry_;
    Seat* leader_ = nullptr;  ///< Only the leader's worker touches this.

    mutable std::mutex mutex_;
    std::string vary_;
    std::string variant_;
    bool open_;
    bool outdated_ = false;
    bool followed_ = false;
    News news_;
    Window window_;
    boost::intrusive::list<Seat> seats_;
    std::optional<net::Waker> moved_;
};

}  // namespace levee::cache
