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

std::size_t nodes_up(const store::SharedTier& shared) {
    return static_cast<std::size_t>(std::ranges::count_if(shared.placement().nodes(), &redis::Node::up));
}

}  // namespace

/// It goes on through a suspension of the machine, which must count as time out of touch.
Instant boot_clock() {
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    return std::chrono::seconds(now.tv_sec) + Instant(now.tv_nsec);
}

/// Carries one Purging to the nodes, each at its own pace, so that one that hangs holds nothing up.
class Purges::Attempt : public std::enable_shared_from_this<Attempt> {
public:
    Attempt(Purges& purges, Base base, Record record)
        : purges_(purges),
          base_(base),
          record_(std::move(record)),
          purging_(purges.quorum_, purges.table_.highest()),
          changed_(base.loop) {}

    Task<bool> run() {
        for (std::size_t node = 0; node < purges_.quorum_.nodes; ++node)
            base_.loop.spawn(work_on(shared_from_this(), node));
        const Duration give_up = base_.loop.uptime() + purges_.settings_.timeout;
        bool guessed = false;
        while (!purging_.complete() && base_.loop.uptime() <= give_up) {
            if (!purging_.stamp() && nodes_up(base_.shared) < purges_.quorum_.writers &&
                !std::exchange(guessed, true)) {
                base_.loop.spawn(spread_guess(shared_from_this()));
            }
            co_await changed_.wait(net::Loop::sweep_period);
        }
        if (!purging_.stamp() && !guessed) base_.loop.spawn(spread_guess(shared_from_this()));
        over_ = true;
        co_return purging_.complete();
    }

private:
    static Task<> work_on(std::shared_ptr<Attempt> self, std::size_t node) {
        redis::Connection& connection = self->base_.shared.connection(node);
        Purging& purging = self->purging_;
        bool clock_heard = false;
        bool appended = false;
        Micros pause = first_pause;
        // Even a purge that is complete goes to every node that is up.
        while (!self->over_ || (purging.stamp() && !appended && connection.node().up())) {
            if (connection.node().up() && purging.stamp()) {
                appended = true;
                co_await self->append(node);
                if (purging.complete()) self->over_ = true;
                if (self->over_ || purging.awaits_only_proof(node)) continue;
            } else if (connection.node().up() && !clock_heard) {
                clock_heard = co_await self->read_clock(node);
                if (purging.stamp()) continue;
            }
            co_await self->base_.loop.sleep(pause);
            pause = std::min(pause * 5 / 4, longest_pause);
        }
    }

    Task<bool> read_clock(std::size_t node) {
        const std::optional<Stamp> clock =
            co_await purges_.log_.clock(base_.shared.connection(node), purges_.table_.highest());
        if (!clock) co_return false;
        purging_.hear_clock(node, *clock);
        if (purging_.stamp() && record_.stamp == Stamp{}) {
            record_.stamp = *purging_.stamp();
            purges_.table_.add(record_, net::wall_clock());
        }
        co_return true;
    }

    Task<> append(std::size_t node) {
        const std::optional<AppendAnswer> answer =
            co_await purges_.log_.append(base_.shared.connection(node), record_, purging_.send_append(node));
        if (answer) purging_.hear_append(node, *answer);
        if (purging_.complete()) changed_.wake();
    }

    /// With too few clocks for a stamp that is sure to be high enough, the best guess does what it can.
    static Task<> spread_guess(std::shared_ptr<Attempt> self) {
        Record guess = self->record_;
        guess.id = self->base_.dice.roll();
        guess.stamp = after(self->purges_.table_.highest());
        self->purges_.table_.add(guess, net::wall_clock());
        for (std::size_t node = 0; node < self->purges_.quorum_.nodes; ++node) {
            redis::Connection& connection = self->base_.shared.connection(node);
            if (connection.node().up()) co_await self->purges_.log_.append(connection, guess, {});
        }
    }

    Purges& purges_;
    const Base base_;
    Record record_;
    Purging purging_;
    net::Signal changed_;
    bool over_ = false;
};

Purges::Purges(const config::Config& config, const std::string& proxy_name)
    : settings_(config.purge),
      quorum_(Quorum::of(config.redis.nodes.size())),
      log_(config, proxy_name),
      table_(settings_.max_records),
      ledger_(quorum_, settings_.in_touch_for, table_) {}

bool Purges::in_touch() const {
    return quorum_.nodes == 0 || ledger_.in_touch(boot_clock());
}

Task<store::Mark> Purges::mark(net::Loop& loop) const {
    const Stamp wanted = table_.highest();
    for (Micros waited{};
         quorum_.nodes > 0 && table_.mark().stamp < wanted && waited < longest_wait_for_clocks && in_touch();
         waited += first_pause) {
        co_await loop.sleep(first_pause);
    }
    co_return table_.mark();
}

Task<bool> Purges::purge(Base base, std::vector<Subject> subjects, bool soft) {
    Record record{.id = base.dice.roll(), .soft = soft, .subjects = subjects};
    if (quorum_.nodes == 0) {
        record.stamp = after(table_.highest());
        table_.add(record, net::wall_clock());
        co_return true;
    }
    const auto attempt = std::make_shared<Attempt>(*this, base, std::move(record));
    const bool complete = co_await attempt->run();
    if (!complete) owe(subjects, soft);
    co_return complete;
}

void Purges::owe(const std::vector<Subject>& subjects, bool soft) {
    const std::scoped_lock lock(mutex_);
    std::set<Subject>& owed = owed_[soft ? 1 : 0];
    if (!owed.contains(Subject::everything())) owed.insert(subjects.begin(), subjects.end());
    if (owed.size() > max_owed) owed = {Subject::everything()};
}

std::size_t Purges::owed() const {
    const std::scoped_lock lock(mutex_);
    return owed_[0].size() + owed_[1].size();
}

Task<> Purges::pay_debts(Base base) {
    for (;;) {
        co_await base.loop.sleep(pay_every);
        for (const bool soft : {false, true}) {
            if (nodes_up(base.shared) < quorum_.writers) break;
            std::vector<Subject> subjects;
            {
                const std::scoped_lock lock(mutex_);
                std::set<Subject>& owed = owed_[soft ? 1 : 0];
                while (!owed.empty() && subjects.size() < Purge::max_subjects)
                    subjects.push_back(owed.extract(owed.begin()).value());
            }
            if (!subjects.empty()) co_await purge(base, std::move(subjects), soft);
        }
    }
}

}  // namespace levee::fleet
