#include "fleet/purges.hpp"

#include <ctime>

#include "fleet/purging.hpp"
#include "fleet/subjects.hpp"
#include "net/clock.hpp"

namespace levee::fleet {
namespace {

using namespace std::chrono_literals;
using Micros = std::chrono::microseconds;

/// A node is asked again after a pause that doubles from the first of these to the second.
constexpr Micros first_pause = 250us;
constexpr Micros longest_pause = 50ms;

constexpr Duration longest_wait_for_clocks = 20ms;
constexpr Duration pay_every = 100ms;

/// Past this, what is owed becomes one purge of everything.
constexpr std::size_t max_owed = 100'000;

Quorums quorums_of(const store::Layout& layout) {
    Quorums quorums;
    for (const std::vector<store::LogSite>& ring : layout.logs()) {
        Quorum& quorum = quorums.emplace_back(Quorum::of(ring.size()));
        std::ranges::transform(ring, quorum.logs.begin(), &store::LogSite::id);
    }
    return quorums;
}

}  // namespace

bool has_writers_up(const store::Layout& layout) {
    return std::ranges::all_of(layout.logs(), [](const std::vector<store::LogSite>& ring) {
        return static_cast<std::size_t>(std::ranges::count_if(ring, &store::LogSite::is_up)) >=
               Quorum::of(ring.size()).writers;
    });
}

/// It goes on through a suspension of the machine, which must count as time out of touch.
Instant boot_clock() {
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    return std::chrono::seconds(now.tv_sec) + Instant(now.tv_nsec);
}

/// Carries one Purging to the logs of one version of the ring, each at its own pace, so that one that hangs
/// holds nothing up.
class Purges::Attempt : public std::enable_shared_from_this<Attempt> {
public:
    Attempt(Purges& purges, Base base, Record record)
        : purges_(purges),
          base_(base),
          version_(base.shared.layout().version),
          record_(std::move(record)),
          purging_(quorums_of(base.shared.layout()), purges.table_.highest()),
          changed_(base.loop) {}

    /// Also ends when the ring changes, since proxies may soon look elsewhere.
    Task<bool> run(Duration give_up) {
        for (const std::size_t log : purging_.logs()) base_.loop.spawn(work_on(shared_from_this(), log));
        while (!purging_.complete() && base_.loop.uptime() <= give_up && is_current()) {
            if (!has_writers_up(base_.shared.layout())) guess();
            co_await changed_.wait(net::Loop::sweep_period);
        }
        guess();
        over_ = true;
        co_return purging_.complete() && is_current();
    }

private:
    bool is_current() const { return base_.shared.layout().version == version_; }

    /// In a cluster a log may move meanwhile.
    store::LogSite site_of(std::size_t log) const {
        for (const std::vector<store::LogSite>& ring : base_.shared.layout().logs()) {
            if (const auto site = std::ranges::find(ring, log, &store::LogSite::id); site != ring.end())
                return *site;
        }
        return {};
    }

    static Task<> work_on(std::shared_ptr<Attempt> self, std::size_t log) {
        Purging& purging = self->purging_;
        bool clock_heard = false;
        bool appended = false;
        Micros pause = first_pause;
        for (;;) {
            const store::LogSite site = self->site_of(log);
            // Even a purge that is complete goes to every node that is up.
            if (self->over_ && (appended || !purging.stamp() || !site.is_up())) co_return;
            if (site.is_up() && purging.stamp()) {
                appended = true;
                const bool answered = co_await self->append(site);
                if (self->over_ || (answered && purging.awaits_only_proof(log))) continue;
            } else if (site.is_up() && !clock_heard) {
                clock_heard = co_await self->read_clock(site);
                if (purging.stamp()) continue;
            }
            co_await self->base_.loop.sleep(pause);
            pause = std::min(pause * 5 / 4, longest_pause);
        }
    }

    Task<bool> read_clock(store::LogSite site) {
        const std::optional<Stamp> clock = co_await purges_.log_.clock(base_, site, purges_.table_.highest());
        if (!clock || over_) co_return clock.has_value();
        purging_.hear_clock(site.id, *clock);
        if (purging_.stamp() && record_.stamp == Stamp{}) {
            record_.stamp = *purging_.stamp();
            purges_.table_.add(record_, net::wall_clock());
        }
        co_return true;
    }

    Task<bool> append(store::LogSite site) {
        const std::optional<AppendAnswer> answer =
            co_await purges_.log_.append(base_, site, record_, purging_.send_append(site.id));
        if (answer && !over_) purging_.hear_append(site.id, *answer);
        if (!over_ && purging_.complete()) {
            over_ = true;
            changed_.wake();
        }
        co_return answer.has_value();
    }

    /// With too few clocks for a stamp that is sure to be high enough, the best guess does what it can.
    void guess() {
        if (purging_.stamp() || std::exchange(guessed_, true)) return;
        const Record guessed = purges_.add_here({base_.dice.roll(), {}, record_.soft, record_.subjects});
        for (const std::size_t log : purging_.logs())
            base_.loop.spawn(append_once(purges_.log_, base_, site_of(log), guessed));
    }

    static Task<> append_once(const PurgeLog& log, Base base, store::LogSite site, Record record) {
        co_await log.append(base, site, record, {});
    }

    Purges& purges_;
    const Base base_;
    const std::uint64_t version_;
    Record record_;
    Purging purging_;
    net::Signal changed_;
    bool guessed_ = false;
    bool over_ = false;
};

Purges::Purges(const config::Config& config, const std::string& proxy_name)
    : settings_(config.purge),
      log_(config, proxy_name),
      table_(settings_.max_records),
      ledger_({}, settings_.in_touch_for, table_) {}

void Purges::follow(const store::Layout& layout) {
    ledger_.set_quorums(quorums_of(layout), boot_clock());
    has_logs_ = layout.has_logs();
}

bool Purges::in_touch() const {
    return !has_logs_ || ledger_.in_touch(boot_clock());
}

Task<store::Mark> Purges::mark(net::Loop& loop) const {
    const Stamp wanted = table_.highest();
    for (Micros waited{};
         has_logs_ && table_.mark().stamp < wanted && waited < longest_wait_for_clocks && in_touch();
         waited += first_pause) {
        co_await loop.sleep(first_pause);
    }
    co_return table_.mark();
}

Task<bool> Purges::purge(Base base, std::vector<Subject> subjects, bool soft) {
    const Duration give_up = base.loop.uptime() + settings_.timeout;
    while (base.loop.uptime() <= give_up) {
        Record record{.id = base.dice.roll(), .soft = soft, .subjects = subjects};
        if (!base.shared.layout().has_logs()) {
            add_here(std::move(record));
            co_return true;
        }
        const auto attempt = std::make_shared<Attempt>(*this, base, std::move(record));
        if (co_await attempt->run(give_up)) co_return true;
    }
    owe(subjects, soft);
    co_return false;
}

/// With the highest stamp that this proxy knows of, which may not be the fleet's.
Record Purges::add_here(Record record) {
    record.stamp = after(table_.highest());
    table_.add(record, net::wall_clock());
    return record;
}

void Purges::purge_soon(Subject subject, net::Dice& dice) {
    owe(add_here({.id = dice.roll(), .subjects = {subject}}).subjects, false);
}

void Purges::owe(const std::vector<Subject>& subjects, bool soft) {
    const std::scoped_lock lock(mutex_);
    std::set<Subject>& owed = owed_[soft ? 1 : 0];
    if (!owed.contains(Subject::everything())) owed.insert(subjects.begin(), subjects.end());
    if (owed.size() > max_owed) owed = {Subject::everything()};
}

std::size_t Purges::owed() const {
    const std::scoped_lock lock(mutex_);
    return owed_[0].size() + owed_[1].size() + being_paid_;
}

Task<> Purges::pay_debts(Base base) {
    for (;;) {
        co_await base.loop.sleep(pay_every);
        for (const bool soft : {false, true}) {
            if (owed() == 0 || !has_writers_up(base.shared.layout())) break;
            std::vector<Subject> subjects;
            {
                const std::scoped_lock lock(mutex_);
                std::set<Subject>& debts = owed_[soft ? 1 : 0];
                while (!debts.empty() && subjects.size() < Purge::max_subjects)
                    subjects.push_back(debts.extract(debts.begin()).value());
                being_paid_ = subjects.size();
            }
            if (!subjects.empty()) co_await purge(base, std::move(subjects), soft);
            being_paid_ = 0;
        }
    }
}

}  // namespace levee::fleet
