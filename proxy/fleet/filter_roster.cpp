#include "fleet/filter.hpp"
#include "fleet/filter_sites.hpp"
#include "net/clock.hpp"

// How a proxy stays on a filter's roster, and learns whether all the others have.
namespace levee::fleet {

using store::LogSite;

Task<> Filter::keep_attending(Base base, net::Signal& due) {
    for (;;) {
        if (base.shared.enabled() && !has_left_ && owed() == 0) co_await attend(base);
        // Several turns fit in the time on the roster, so that losing one or two costs nothing.
        const bool is_settled = boot_clock() < nobody_lapses_before_.load() || !attended_.good();
        const Duration period = purges_.settings().in_touch_for / (is_settled ? 5 : 20);
        co_await due.wait(period);
    }
}

Task<> Filter::attend(Base base) {
    const Duration touch = purges_.settings().in_touch_for;
    const Instant sent = boot_clock();
    const std::uint64_t build = build_;
    FilterStore store(base, name);
    std::vector<std::size_t> enrolled;
    std::multimap<Duration, std::size_t, std::greater<>> by_time_left;
    const auto attend_at = [&](LogSite site) -> Task<> {
        const std::optional<FilterStore::Attendance> answer = co_await store.attend(site, proxy_, touch);
        if (answer) enrolled.push_back(site.id);
        // A later build may have taken a proxy off the roster whose ids are not in this one.
        if (answer && answer->build != 0 && answer->build <= build)
            by_time_left.emplace(answer->left, site.id);
    };
    std::vector<Task<>> turns;
    for (const LogSite& site : sites_of(base.shared.layout())) turns.push_back(attend_at(site));
    co_await net::all_of(turns);

    if (are_enough(enrolled, base.shared.layout(), &Quorum::writers))
        remembered_until_ = sent + touch + settings_.keep_added_for;
    // A proxy is on a majority of the rosters, and so on one of any so many.
    std::vector<std::size_t> heard;
    for (const auto& [left, site] : by_time_left) {
        heard.push_back(site);
        if (!are_enough(heard, base.shared.layout(), &Quorum::readers)) continue;
        nobody_lapses_before_ = sent + left;
        if (left > Duration::zero()) {
            attended_.recover();
        } else {
            attended_.fail(
                "a proxy is cut off or was killed, and may know ids that the filter lacks; if it is "
                "gone, load the filter again once filters.keep_added_for has passed");
        }
        break;
    }
}

/// When most copies are lost their rosters are too, and the next list would be trusted although a proxy that
/// is cut off knows more ids. So whoever saw those rosters puts them back, before it reads any such list.
Task<std::vector<Filter::Copy>> Filter::survey_and_restore_rosters(Base base) {
    std::vector<Copy> copies = co_await survey(base);
    std::vector<std::size_t> kept;
    for (const Copy& copy : copies) {
        const auto is_same = [&](const Copy& seen) {
            return seen.site.id == copy.site.id && seen.state.epoch == copy.state.epoch;
        };
        if (std::ranges::any_of(last_seen_, is_same)) kept.push_back(copy.site.id);
    }
    if (last_seen_.empty() || are_enough(kept, base.shared.layout(), &Quorum::readers)) {
        last_seen_ = copies;
    } else if (kept.size() < copies.size()) {
        FilterStore store(base, name);
        const std::vector<Copy> witnesses = last_seen_;  // Another survey may end meanwhile.
        std::vector<std::size_t> restored;
        for (const Copy& copy : copies) {
            bool going = true;
            for (const Copy& seen : witnesses) {
                if (going) going = co_await store.enrol(copy.site, seen.state);
            }
            if (going) restored.push_back(copy.site.id);
        }
        copies = co_await survey(base);
        if (are_enough(restored, base.shared.layout(), &Quorum::writers)) last_seen_ = copies;
    }
    co_return copies;
}

Task<> Filter::leave(Base base) {
    has_left_ = true;
    if (proxy_.empty() || owed() > 0) co_return;
    FilterStore store(base, name);
    std::vector<Task<>> farewells;
    for (const LogSite& site : sites_of(base.shared.layout())) farewells.push_back(store.leave(site, proxy_));
    co_await net::all_of(farewells);
}

}  // namespace levee::fleet
