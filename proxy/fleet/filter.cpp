#include "fleet/filter.hpp"

#include <fmt/core.h>

#include "fleet/filter_sites.hpp"
#include "net/clock.hpp"
#include "store/label.hpp"

namespace levee::fleet {
namespace {

using store::LogSite;

/// A replacement needs the additions since before its upload began.
constexpr std::chrono::hours longest_upload{1};

template <class Copies>
std::vector<std::size_t> ids_of_whole(const Copies& copies) {
    std::vector<std::size_t> ids;
    for (const auto& copy : copies) {
        if (copy.state.build != 0) ids.push_back(copy.site.id);
    }
    return ids;
}

template <class Copies>
auto latest_of(const Copies& copies) {
    return std::ranges::max_element(copies, {}, [](const auto& copy) { return copy.state.build; });
}

template <class Copies>
std::uint64_t latest_build_of(const Copies& copies) {
    return copies.empty() ? 0 : latest_of(copies)->state.build;
}

/// Returns the sites that took them.
Task<std::vector<std::size_t>> add_to_copies(Base base, const std::string& name,
                                             const std::vector<std::uint64_t>& ids) {
    FilterStore store(base, name);
    std::vector<std::size_t> written;
    const std::vector<LogSite> sites = sites_of(base.shared.layout());
    for (const LogSite& site : sites) {
        if (co_await store.add(site, ids)) written.push_back(site.id);
    }
    co_return written;
}

}  // namespace

// No origin can send a tag with a space in it.
Filter::Filter(std::string its_name, const config::Filters& settings, Purges& purges)
    : name(std::move(its_name)),
      settings_(settings),
      purges_(purges),
      tag_("filter " + name),
      attended_(tag_, "lets everything through", "has all its proxies again") {}

bool Filter::is_trusted(bool shared) const {
    if (!ids_ || !shared) return ids_.has_value();
    return owed_.empty() && boot_clock() < nobody_lapses_before_.load() && read_at_ && purges_.in_touch() &&
           purges_.table().standing(*read_at_).kind == Standing::Kind::clear;
}

bool Filter::rules_out(std::string_view id, bool shared) const {
    const std::shared_lock lock(mutex_);
    if (!ids_ || ids_->may_contain(hash_of(id))) return false;
    if (is_trusted(shared)) return true;
    if (outdated_) outdated_->wake();
    return false;
}

std::string_view Filter::state(bool shared) const {
    const std::shared_lock lock(mutex_);
    return !ids_ ? "missing" : is_trusted(shared) ? "ready" : "loading";
}

std::size_t Filter::size_in_bytes() const {
    const std::shared_lock lock(mutex_);
    return ids_ ? ids_->size_in_bytes() : 0;
}

std::size_t Filter::owed() const {
    const std::shared_lock lock(mutex_);
    return owed_.size();
}

Task<bool> Filter::announce(Base base, const std::vector<std::size_t>& written) {
    std::vector<Subject> subjects{Subject::tag(tag_)};
    if (!are_enough(written, base.shared.layout(), &Quorum::writers)) co_return false;
    co_return co_await purges_.purge(base, std::move(subjects), false);
}

Task<Filter::Added> Filter::add(Base base, std::vector<std::uint64_t> ids) {
    if (!base.shared.enabled()) {
        const Time now = net::wall_clock();
        const std::scoped_lock lock(mutex_);
        const Time needed_from = now - settings_.keep_added_for - longest_upload;
        while (!added_lately_.empty() && added_lately_.front().first < needed_from) added_lately_.pop_front();
        for (const std::uint64_t id : ids) {
            if (ids_) ids_->add(id);
            added_lately_.emplace_back(now, id);
        }
        co_return Added::shared;
    }
    const std::vector<std::size_t> written = co_await add_to_copies(base, name, ids);
    if (co_await announce(base, written)) co_return Added::shared;
    Instant lapsed{};
    {
        const std::scoped_lock lock(mutex_);
        if (owed_.size() >= settings_.max_ids) co_return Added::unknown;
        if (owed_.empty()) owing_since_ = boot_clock();
        owed_.insert(owed_.end(), ids.begin(), ids.end());
        // Its last turn may still be on its way.
        lapsed = owing_since_ + purges_.settings().in_touch_for + net::Loop::sweep_period;
    }
    while (owed() > 0 && boot_clock() < lapsed) co_await base.loop.sleep(net::Loop::sweep_period);
    if (owed() == 0) co_return Added::shared;
    co_return boot_clock() < remembered_until_.load() ? Added::covered : Added::unknown;
}

Task<bool> Filter::replace(Base base, sketch::BloomFilter loaded, Time began) {
    if (!base.shared.enabled()) {
        const std::scoped_lock lock(mutex_);
        ids_.emplace(std::move(loaded), settings_.false_positives);
        for (const auto& [added, id] : added_lately_) {
            if (added >= began - settings_.keep_added_for) ids_->add(id);
        }
        co_return true;
    }
    FilterStore store(base, name);
    // The highest build wins, and the last one may come from a clock that is ahead of this one.
    const std::vector<Copy> copies = co_await survey(base);
    const auto build = std::max(static_cast<std::uint64_t>(store::microseconds(net::wall_clock())),
                                latest_build_of(copies) + 1);
    std::vector<std::size_t> written;
    for (const Copy& copy : copies) {
        const std::optional<std::string> ticket = co_await store.open(copy.site);
        if (!ticket) continue;
        const Duration keep =
            settings_.keep_added_for + std::chrono::ceil<Duration>(net::wall_clock() - began);
        const bool replaced = co_await store.replace(copy.site, *ticket, build, loaded.bytes(), keep);
        if (replaced) written.push_back(copy.site.id);
    }
    co_return co_await announce(base, written);
}

Task<> Filter::follow(Base base) {
    net::Signal outdated(base.loop);
    {
        const std::scoped_lock lock(mutex_);
        outdated_ = outdated.waker();
    }
    proxy_ = fmt::format("{:016x}", base.dice.roll());
    net::Signal attendance_due(base.loop);
    Task<> attending = keep_attending(base, attendance_due);
    attending.start();
    for (Duration mended{};; co_await outdated.wait(net::Loop::sweep_period)) {
        if (!base.shared.enabled() || !purges_.in_touch()) continue;
        const bool due = base.loop.uptime() - mended >= base.shared.topology.settings.probe_every;
        if (due) {
            mended = base.loop.uptime();
            co_await pay_debt(base);
            co_await mend(base);
        }
        // Nobody asks for a filter that is missing, so it is enough to look for it now and then, or on a
        // change.
        const bool unchanged = read_at_ && purges_.table().standing(*read_at_).kind == Standing::Kind::clear;
        const std::uint64_t build = build_;
        if (!unchanged || (due && build_ == 0)) co_await read(base);
        if (build_ != build) attendance_due.wake();
        co_await base.loop.sleep(Duration(1));
    }
}

Task<> Filter::pay_debt(Base base) {
    std::vector<std::uint64_t> ids;
    {
        const std::shared_lock lock(mutex_);
        ids = owed_;
    }
    if (ids.empty()) co_return;
    const std::vector<std::size_t> written = co_await add_to_copies(base, name, ids);
    if (!co_await announce(base, written)) co_return;
    const std::scoped_lock lock(mutex_);
    owed_.erase(owed_.begin(), owed_.begin() + std::ssize(ids));
}

Task<std::vector<Filter::Copy>> Filter::survey(Base base) {
    FilterStore store(base, name);
    std::vector<Copy> copies;
    const std::vector<LogSite> sites = sites_of(base.shared.layout());
    for (const LogSite& site : sites) {
        std::optional<FilterStore::State> state = co_await store.state(site);
        if (state) copies.push_back({site, std::move(*state)});
    }
    co_return copies;
}

Task<> Filter::read(Base base) {
    const store::Mark mark = purges_.table().mark();
    const store::EntryRef outline =
        store::Entry::make({.stamp = mark.stamp}, {.key = "filter://", .tags = pack_tags({tag_})});
    outline->set_checked(mark.version);

    FilterStore store(base, name);
    const std::vector<Copy> copies = co_await survey_and_restore_rosters(base);
    std::optional<sketch::IdFilter> rebuilt;
    std::map<std::size_t, Cursor> cursors = cursors_;
    const std::uint64_t build = latest_build_of(copies);
    if (build != 0 && build != build_) {
        const std::optional<std::string> bits =
            co_await store.read_bits(latest_of(copies)->site, latest_of(copies)->state);
        if (bits) rebuilt.emplace(sketch::BloomFilter(*bits), settings_.false_positives);
        cursors.clear();
    }

    // An id that was added is in a majority of the copies, and so in one of any so many that are whole.
    std::vector<std::uint64_t> added;
    std::vector<std::size_t> heard;
    for (const Copy& copy : copies) {
        if (copy.state.build == 0) continue;
        Cursor& cursor = cursors[copy.site.id];
        const bool whole = co_await store.read_added(
            copy.site, copy.state, cursor.epoch == copy.state.epoch ? cursor.chunk : 0, added);
        if (!whole) continue;
        cursor = {copy.state.epoch, copy.state.last};
        heard.push_back(copy.site.id);
    }

    const bool usable =
        (rebuilt || build == build_) && are_enough(heard, base.shared.layout(), &Quorum::readers);
    const std::scoped_lock lock(mutex_);
    if (rebuilt) ids_ = std::move(rebuilt);
    if (!usable) ids_.reset();
    for (const std::uint64_t id : added) {
        if (ids_) ids_->add(id);
    }
    build_ = usable ? build : 0;
    cursors_ = std::move(cursors);
    read_at_ = outline;
}

Task<bool> Filter::hand_over(Base base) {
    const std::shared_ptr<const store::Layout> layout = base.shared.topology.layout();
    if (!layout->next) co_return true;
    co_await mend(base);
    const std::vector<Copy> copies = co_await survey(base);
    const std::vector<std::size_t> whole = ids_of_whole(copies);
    const auto lacks = [&](const LogSite& site) {
        return site.is_up() && !std::ranges::contains(whole, site.id);
    };
    const bool exists = are_enough(whole, layout->current->logs(), &Quorum::readers);
    co_return !exists || std::ranges::none_of(layout->next->logs(), lacks);
}

/// A node that has restarted or joined, or missed a replacement, gets the filter from those that have it.
Task<> Filter::mend(Base base) {
    const std::vector<Copy> before = co_await survey_and_restore_rosters(base);
    const std::uint64_t build = latest_build_of(before);
    FilterStore store(base, name);
    for (const Copy& lacking : before) {
        if (lacking.state.build == build) continue;
        // From now on it gets every addition, and the others have those before.
        const std::optional<std::string> ticket = co_await store.open(lacking.site);
        const std::vector<Copy> copies = co_await survey(base);
        const std::vector<std::size_t> whole = ids_of_whole(copies);
        const auto has_enough = [&](const auto& ring) { return are_enough(whole, ring, &Quorum::readers); };
        if (!ticket || std::ranges::none_of(base.shared.layout().logs(), has_enough)) co_return;

        const Copy& source = *latest_of(copies);
        const std::optional<std::string> bits = co_await store.read_bits(source.site, source.state);
        bool going = bits.has_value();
        std::vector<std::uint64_t> added;
        for (const Copy& copy : copies) {
            if (copy.state.build == 0 || copy.site.id == lacking.site.id) continue;
            if (going) going = co_await store.enrol(lacking.site, copy.state);
            if (going) going = co_await store.read_added(copy.site, copy.state, 0, added);
        }
        std::ranges::sort(added);
        added.erase(std::unique(added.begin(), added.end()), added.end());
        if (going) going = co_await store.add(lacking.site, added);
        if (going)
            co_await store.replace(lacking.site, *ticket, source.state.build, *bits, std::chrono::years(10));
    }
}

}  // namespace levee::fleet
