#include "model.hpp"

#include <array>
#include <functional>
#include <memory>
#include <random>

#include "fleet/ledger.hpp"
#include "fleet/purging.hpp"
#include "model_log.hpp"

namespace levee::fleet::model {
namespace {

using namespace std::chrono_literals;
using store::Entry;
using store::EntryRef;
using Kind = Standing::Kind;
using Action = std::function<void()>;

constexpr Duration touch = 5s;
constexpr Instant beat_period = 1s;
constexpr Instant usual_patience = 250ms;
constexpr Instant purge_timeout = 10s;
constexpr Instant longest_fault = 12s;
constexpr Instant storm = 50s;
constexpr std::size_t roomy = 10'000;

struct Page {
    std::string_view key;
    std::string_view tag;
};

constexpr std::array pages{Page{"http://a/news/1", "red"}, Page{"https://a/news/2", "blue"},
                           Page{"http://a/shop", "red"}, Page{"http://b/news/1", "green"}};

/// A subject, and the pages that it is meant to match.
struct Target {
    Subject subject;
    std::vector<std::size_t> pages;
};

const std::vector<Target>& targets() {
    static const std::vector<Target> all{
        {Subject::url("a/news/1"), {0}},   {Subject::url("a/news/2"), {1}},
        {Subject::url("/news/1"), {0, 3}}, {Subject::prefix("a/news/"), {0, 1}},
        {Subject::prefix("/shop"), {2}},   {Subject::tag("red"), {0, 2}},
        {Subject::tag("green"), {3}},      {Subject::everything(), {0, 1, 2, 3}}};
    return all;
}

/// When the latest purges of a page that have completed began.
struct Purged {
    Time hard;
    Time soft;
};

struct Process {
    Instant paused_until{};
    bool ended = false;
};

struct Node : Process {
    std::optional<Log> log;
    std::optional<Log> snapshot;
    Instant down_until{};
};

struct Proxy : Process {
    struct Pulse {
        bool beating = false;
        bool answered = false;
    };

    Proxy(std::string own_name, std::size_t subjects, const Quorums& rings)
        : name(std::move(own_name)), table_size(subjects), table(subjects), ledger(rings, touch, table) {}

    bool in_touch(Instant now) const { return ledger.in_touch(now); }

    std::string name;
    std::size_t table_size;
    PurgeTable table;
    Ledger ledger;
    std::vector<Pulse> pulses;       ///< By node.
    std::vector<Instant> cut_until;  ///< By node.
    std::array<EntryRef, pages.size()> memory;
    std::size_t open_purges = 0;
    bool was_in_touch = false;
};

struct Attempt {
    Proxy& proxy;
    Time began;
    std::vector<std::size_t> pages;
    Record record;
    Purging purging;
    bool over = false;

    bool stamped() const { return purging.stamp().has_value(); }
};
using AttemptRef = std::shared_ptr<Attempt>;

class Fleet {
public:
    Fleet(const Setup& setup, Tally& tally) : flaw_(setup.flaw), tally_(tally), random_(setup.seed) {
        // Rings overlap as they happen to.
        for (std::size_t ring = 0; ring < setup.rings; ++ring) {
            const std::size_t size = 1 + (ring == 0 ? setup.seed % 5 : below(4));
            add_ring(size, below(nodes_.size() + 1));
        }
        log_capacity_ = one_in(2) ? 2 + below(6) : roomy;
        corrupts_ = one_in(4);
        patience_ = one_in(4) ? longest_fault : usual_patience;
        for (std::size_t count = 2 + below(3); count > 0; --count) running_.push_back(&start_proxy());
    }

    std::string_view run() {
        pass(touch);
        stormy_ = true;
        keep_doing(300ms + up_to(3s), [this] { inject_fault(); });
        // Where purges are many, the next one hides the one that was missed.
        keep_doing(1s + up_to(10s), [this] { at_any_proxy(&Fleet::purge_something); });
        keep_doing(300ms, [this] { at_any_proxy(&Fleet::read_something); });
        pass(storm);

        stormy_ = false;
        log_capacity_ = roomy;
        patience_ = usual_patience;
        pass(2 * longest_fault);
        expect_purges_to_complete();
        expect_a_restart_to_cost_nothing(expect_fetches_to_live());
        return broken_;
    }

private:
    // Chance and time.

    std::size_t below(std::size_t limit) { return random_() % limit; }
    bool one_in(std::size_t times) { return below(times) == 0; }
    bool mishap(std::size_t times) { return stormy_ && one_in(times); }
    Instant up_to(Instant limit) { return Instant(below(static_cast<std::size_t>(limit.count()))); }
    Time wall() const { return Time(std::chrono::duration_cast<Time::duration>(now_)); }

    void note(std::string_view event, bool happened = true) {
        if (happened) ++tally_[event];
    }

    void expect(bool holds, std::string_view otherwise) {
        if (!holds && broken_.empty()) broken_ = otherwise;
    }

    void schedule(Process& process, Instant delay, Action action) {
        events_.emplace(now_ + delay, Event{&process, std::move(action)});
    }

    void pass(Instant duration) {
        const Instant end = now_ + duration;
        while (broken_.empty() && !events_.empty() && events_.begin()->first < end) {
            auto due = events_.extract(events_.begin());
            const Process& process = *due.mapped().process;
            if (process.paused_until > due.key()) {
                due.key() = process.paused_until;
                events_.insert(std::move(due));
            } else if (!process.ended) {
                // No two things happen in the same microsecond, so times order them.
                now_ = std::max(now_ + 1us, due.key());
                due.mapped().action();
            }
        }
        now_ = std::max(now_, end);
    }

    void keep_doing(Instant longest_gap, const Action& action) {
        if (!stormy_) return;
        action();
        schedule(world_, up_to(longest_gap), [=, this] { keep_doing(longest_gap, action); });
    }

    void pause(Process& process) {
        process.paused_until = std::max(process.paused_until, now_ + up_to(longest_fault));
    }

    /// Goes straight on, unless the proxy is paused just here.
    template <class Rest>
    void step(Proxy& proxy, Rest rest) {
        if (!mishap(400)) return rest();
        note("pause between steps");
        pause(proxy);
        schedule(proxy, proxy.paused_until - now_, rest);
    }

    // Nodes and the network.

    void add_ring(std::size_t size, std::size_t first_node) {
        Quorum quorum = Quorum::of(size);
        if (flaw_ == Flaw::one_writer_fewer && quorum.writers > 1) --quorum.writers;
        if (flaw_ == Flaw::one_reader_fewer && quorum.readers > 1) --quorum.readers;
        for (std::size_t& node : quorum.logs) node += first_node;
        rings_.push_back(quorum);
        nodes_.resize(std::max(nodes_.size(), first_node + size));
    }

    Log& enter(Node& node, Stamp seen) {
        if (!node.log) {
            const Stamp time_of_day{static_cast<std::uint64_t>(now_ / 1us)};
            node.log.emplace(now_, flaw_ == Flaw::reset_forgets_since ? Stamp{} : std::max(time_of_day, seen),
                             touch);
        }
        node.log->enter(now_, seen);
        return *node.log;
    }

    Instant latency() { return mishap(40) ? up_to(longest_fault) : up_to(stormy_ ? 40ms : 2ms); }

    bool gets_through(const Proxy& proxy, std::size_t node) {
        return proxy.cut_until[node] <= now_ && nodes_[node].down_until <= now_ && !mishap(40);
    }

    /// Runs a script on a node. `then` is called once: with the answer, or with nothing when patience ends.
    template <class Script, class Then>
    void ask(Proxy& proxy, std::size_t node, Stamp seen, Script script, Then then) {
        using Answer = std::optional<std::invoke_result_t<Script, Log&>>;
        const auto waiting = std::make_shared<bool>(true);
        const auto hear = [waiting, then](const Answer& answer) {
            if (std::exchange(*waiting, false)) then(answer);
        };
        schedule(nodes_[node], latency(), [=, this, &proxy] {
            if (!gets_through(proxy, node)) return note("lost request");
            note("script run after its caller gave up", !*waiting);
            const Answer answer = script(enter(nodes_[node], seen));
            if (!gets_through(proxy, node)) return note("lost answer");
            schedule(proxy, latency(), [=] { hear(answer); });
        });
        schedule(proxy, patience_, [=] { hear(std::nullopt); });
    }

    void restart(Node& node, Instant downtime) {
        node.down_until = now_ + downtime;
        // The script knows a snapshot by its run, and resets it.
        node.log = flaw_ == Flaw::snapshots_count ? node.snapshot : std::nullopt;
        note("restart from a snapshot", node.snapshot.has_value());
    }

    void inject_fault() {
        const std::size_t index = below(nodes_.size());
        Node& node = nodes_[index];
        Proxy*& proxy = running_[below(running_.size())];
        const Instant until = now_ + up_to(longest_fault);
        switch (below(10)) {
            case 0: pause(*proxy); break;
            case 1: node.snapshot = node.log; break;
            case 2: restart(node, up_to(2s)); break;
            case 3: node.log.reset(); break;
            case 4: pause(node); break;
            case 5:
                stop(*proxy);
                proxy = &start_proxy();
                break;
            case 6: std::ranges::fill(proxy->cut_until, until); break;
            case 7: proxy->cut_until[index] = until; break;
            default: split(until);
        }
    }

    /// Each node and each proxy ends up on one of two sides.
    void split(Instant until) {
        const std::uint64_t sides = random_();
        for (Proxy* proxy : running_) {
            const std::uint64_t side = below(2);
            for (std::size_t node = 0; node < nodes_.size(); ++node)
                proxy->cut_until[node] = (sides >> node & 1) == side ? Instant{} : until;
        }
    }

    // Proxies and their heartbeats.

    Proxy& start_proxy() {
        Proxy& proxy =
            proxies_.emplace_back(std::to_string(proxies_.size()), one_in(3) ? 2 + below(8) : roomy, rings_);
        proxy.pulses.resize(nodes_.size());
        proxy.cut_until.resize(nodes_.size());
        for (std::size_t node = 0; node < nodes_.size(); ++node) keep_beating(proxy, node);
        return proxy;
    }

    void stop(Proxy& proxy) {
        note("proxy restart");
        proxy.ended = true;
        if (one_in(2)) return;
        for (Node& node : nodes_)
            schedule(node, latency(), [this, &node, &proxy] { enter(node, {}).leave(proxy.name); });
    }

    void at_any_proxy(void (Fleet::*act)(Proxy&)) {
        Proxy& proxy = *running_[below(running_.size())];
        schedule(proxy, {}, [this, act, &proxy] { (this->*act)(proxy); });
    }

    void keep_beating(Proxy& proxy, std::size_t node) {
        beat(proxy, node);
        schedule(proxy, beat_period - up_to(100ms), [this, &proxy, node] { keep_beating(proxy, node); });
    }

    void beat(Proxy& proxy, std::size_t node) {
        if (std::exchange(proxy.pulses[node].beating, true)) return;

        const Beat asked = proxy.ledger.beat(node);
        const auto script = [asked, &proxy](Log& log) { return log.beat(proxy.name, asked.cursor); };
        const auto then = [=, this, &proxy, sent = now_](const std::optional<BeatAnswer>& answer) {
            step(proxy, [=, this, &proxy, heard = now_] {
                proxy.pulses[node] = {.answered = answer.has_value()};
                if (answer) hear(proxy, node, asked, *answer, sent, heard);
            });
        };
        step(proxy, [=, this, &proxy] { ask(proxy, node, asked.clock, script, then); });
    }

    void hear(Proxy& proxy, std::size_t node, const Beat& asked, const BeatAnswer& answer, Instant sent,
              Instant heard) {
        const bool was_in_touch = proxy.in_touch(now_);
        const bool was_reset = answer.cursor.epoch != asked.cursor.epoch;
        note("reset seen in touch", was_reset && was_in_touch && asked.cursor != Spot{});
        note("trimmed cursor", answer.skipped && !was_reset && answer.since < answer.clock);
        note("damaged record", answer.skipped && answer.since == answer.clock);
        note("answer in parts", !answer.complete);

        if (flaw_ == Flaw::touch_from_hearing) sent = heard;
        proxy.ledger.hear(node, asked, answer, sent, heard, wall());
        if (!was_in_touch && proxy.in_touch(now_)) {
            note("return from a lapse", std::exchange(proxy.was_in_touch, true));
            inspect_all(proxy);
        }
        for (std::size_t other = 0; other < nodes_.size(); ++other) {
            if (proxy.pulses[other].answered && proxy.ledger.owes_beat(other)) beat(proxy, other);
        }
    }

    void publish(std::size_t node) {
        for (Proxy* proxy : running_) {
            if (gets_through(*proxy, node)) schedule(*proxy, latency(), [=, this] { beat(*proxy, node); });
        }
    }

    // Purges.

    void purge_something(Proxy& proxy) {
        Record record{.soft = one_in(4)};
        std::vector<std::size_t> matched;
        do {
            const Target& target = targets()[below(targets().size())];
            record.subjects.push_back(target.subject);
            matched.insert(matched.end(), target.pages.begin(), target.pages.end());
        } while (one_in(4));
        note("concurrent purges", std::ranges::any_of(running_, &Proxy::open_purges));
        ++proxy.open_purges;
        attempt(proxy, record, matched);
    }

    void attempt(Proxy& proxy, Record record, const std::vector<std::size_t>& matched) {
        record.id = random_();
        // As at the two ends of a ring change, when some proxies go by one ring alone.
        const bool on_one_ring = rings_.size() > 1 && one_in(2);
        const Purging purging(on_one_ring ? Quorums{rings_[below(rings_.size())]} : rings_,
                              proxy.table.highest());
        const auto purge = std::make_shared<Attempt>(Attempt{proxy, wall(), matched, record, purging});
        for (const std::size_t node : purging.logs()) work_on(purge, node);
        schedule(proxy, 1s, [=, this] {
            if (!purge->stamped()) spread_guess(*purge);
        });
        schedule(proxy, purge_timeout, [=, this] {
            if (std::exchange(purge->over, true)) return;
            note("purge owed");
            attempt(purge->proxy, record, matched);
        });
    }

    void work_on(const AttemptRef& purge, std::size_t node) {
        if (purge->over) return;
        if (purge->stamped()) return append(purge, node);
        ask(purge->proxy, node, purge->proxy.table.highest(), std::mem_fn(&Log::clock),
            [=, this](std::optional<Stamp> clock) {
                if (clock) hear_clock(*purge, node, *clock);
                go_on(purge, node, clock && purge->stamped());
            });
    }

    void go_on(const AttemptRef& purge, std::size_t node, bool at_once) {
        schedule(purge->proxy, at_once ? Instant{} : up_to(800ms), [=, this] { work_on(purge, node); });
    }

    void hear_clock(Attempt& purge, std::size_t node, Stamp clock) {
        if (purge.stamped()) return;
        purge.purging.hear_clock(node, clock);
        if (!purge.stamped()) return;
        purge.record.stamp = *purge.purging.stamp();
        purge.proxy.table.add(purge.record, wall());
    }

    void append(const AttemptRef& purge, std::size_t node) {
        Purging& purging = purge->purging;
        const Spot spot = purging.send_append(node);
        send(purge->proxy, node, purge->record, spot,
             [=, this, &purging](std::optional<AppendAnswer> answer) {
                 if (purge->over) return;
                 if (answer) {
                     note("record appended again", spot != Spot{} && answer->spot != spot);
                     answer->mature |= flaw_ == Flaw::young_logs_count;
                     purging.hear_append(node, *answer);
                 }
                 if (purging.complete()) return complete(*purge);
                 go_on(purge, node, answer && purging.awaits_only_proof(node));
             });
    }

    template <class Then>
    void send(Proxy& proxy, std::size_t node, const Record& record, Spot spot, Then then) {
        const auto script = [=, this](Log& log) {
            const AppendAnswer answer = log.append(record, spot, log_capacity_);
            if (answer.spot == spot) return answer;
            if (corrupts_ && mishap(3)) log.damage_latest();
            publish(node);
            return answer;
        };
        ask(proxy, node, record.stamp, script, then);
    }

    void spread_guess(const Attempt& purge) {
        note("guessed stamp");
        Proxy& proxy = purge.proxy;
        Record guess = purge.record;
        guess.id = random_();
        guess.stamp = after(proxy.table.highest());
        const store::Mark before = proxy.table.mark();
        proxy.table.add(guess, wall());
        for (const std::size_t page : purge.pages) {
            expect(proxy.table.standing(*make_entry(page, before)).kind != Kind::clear,
                   "a guessed stamp spared what its own proxy had fetched");
        }
        for (const std::size_t node : purge.purging.logs()) send(proxy, node, guess, {}, [](const auto&) {});
    }

    void complete(Attempt& purge) {
        purge.over = true;
        --purge.proxy.open_purges;
        note(purge.record.soft ? "soft purge complete" : "hard purge complete");
        for (const std::size_t page : purge.pages) {
            Time& latest = purge.record.soft ? purged_[page].soft : purged_[page].hard;
            latest = std::max(latest, purge.began);
        }
        // A proxy that is paused could wake at any moment, so it is inspected too.
        for (Proxy* proxy : running_) {
            note("purge complete without a proxy", !proxy->in_touch(now_));
            if (proxy->in_touch(now_)) inspect_all(*proxy);
        }
    }

    // Entries.

    EntryRef make_entry(std::size_t page, store::Mark mark) const {
        const EntryRef entry = Entry::make({.requested = wall(), .stamp = mark.stamp},
                                           {.key = pages[page].key, .tags = pack_tags({pages[page].tag})});
        entry->set_checked(mark.version);
        return entry;
    }

    static EntryRef through_redis(const EntryRef& entry) { return Entry::decode(entry->bytes()); }

    void fetch(Proxy& proxy, std::size_t page) {
        schedule(proxy, latency(), [this, &proxy, page, entry = make_entry(page, proxy.table.mark())] {
            proxy.memory[page] = entry;
            shared_[page].push_front(entry);
            if (shared_[page].size() > 3) shared_[page].pop_back();
        });
    }

    void read_something(Proxy& proxy) {
        const std::size_t page = below(pages.size());
        if (!shared_[page].empty() && one_in(3))
            proxy.memory[page] = through_redis(shared_[page][below(shared_[page].size())]);
        const EntryRef entry = proxy.memory[page];
        if (!entry || !proxy.in_touch(now_)) return fetch(proxy, page);
        step(proxy, [this, &proxy, page, entry, purged = purged_[page]] {
            if (inspect(proxy, *entry, purged) != Kind::clear || one_in(4)) fetch(proxy, page);
        });
    }

    /// P3, for a read that found the proxy in touch when `purged` was the truth.
    Kind inspect(const Proxy& proxy, const Entry& entry, Purged purged) {
        const Kind kind = proxy.table.standing(entry).kind;
        const Time fetched = entry.facts().requested;
        const Kind least = fetched < purged.hard   ? Kind::in_doubt
                           : fetched < purged.soft ? Kind::soft_purged
                                                   : Kind::clear;
        expect(kind >= least, stale_read);
        note("full table", proxy.table.size() == proxy.table_size);
        note("clear read", kind == Kind::clear);
        note("stopped by a soft record", least == Kind::soft_purged && kind == Kind::soft_purged);
        note("stopped by a hard record", least == Kind::in_doubt && kind == Kind::purged);
        note("stopped by doubt alone", least == Kind::in_doubt && kind == Kind::in_doubt);
        return kind;
    }

    void inspect_all(const Proxy& proxy) {
        for (std::size_t page = 0; page < pages.size(); ++page) {
            if (proxy.memory[page]) inspect(proxy, *proxy.memory[page], purged_[page]);
            for (const EntryRef& copy : shared_[page]) inspect(proxy, *through_redis(copy), purged_[page]);
        }
    }

    // The calm.

    void expect_purges_to_complete() {
        for (Proxy* proxy : running_) purge_something(*proxy);
        pass(purge_timeout / 2);
        expect(std::ranges::none_of(running_, &Proxy::open_purges), "a purge did not complete in the calm");
    }

    bool clear_everywhere(const std::vector<EntryRef>& entries) const {
        return std::ranges::all_of(running_, [&](const Proxy* proxy) {
            return proxy->in_touch(now_) && std::ranges::all_of(entries, [&](const EntryRef& entry) {
                       return proxy->table.standing(*through_redis(entry)).kind == Kind::clear;
                   });
        });
    }

    std::vector<EntryRef> expect_fetches_to_live() {
        std::vector<EntryRef> entries;
        entries.reserve(running_.size());
        for (const Proxy* proxy : running_)
            entries.push_back(make_entry(below(pages.size()), proxy->table.mark()));
        expect(clear_everywhere(entries), "a fetch in the calm was born dead");
        return entries;
    }

    void expect_a_restart_to_cost_nothing(const std::vector<EntryRef>& entries) {
        restart(nodes_[below(nodes_.size())], up_to(beat_period));
        for (Instant waited{}; waited <= touch; waited += beat_period) {
            pass(beat_period);
            expect(clear_everywhere(entries), "one node's restart put entries in doubt");
        }
    }

    struct Event {
        Process* process;
        Action action;
    };

    const Flaw flaw_;
    Tally& tally_;
    std::mt19937_64 random_;
    std::string_view broken_;

    Instant now_ = 1h;
    Process world_;
    std::multimap<Instant, Event> events_;
    bool stormy_ = false;
    bool corrupts_ = false;
    Instant patience_{};
    std::size_t log_capacity_ = roomy;

    std::vector<Node> nodes_;
    Quorums rings_;
    std::deque<Proxy> proxies_;  ///< Ended ones too, whose messages may still be on their way.
    std::vector<Proxy*> running_;

    std::array<std::deque<EntryRef>, pages.size()> shared_;  ///< Older copies linger on nodes that were away.
    std::array<Purged, pages.size()> purged_;
};

}  // namespace

std::string_view run(const Setup& setup, Tally& tally) {
    return Fleet(setup, tally).run();
}

}  // namespace levee::fleet::model
