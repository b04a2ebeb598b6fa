#include "fleet/log_copy.hpp"

#include <map>

#include "net/clock.hpp"
#include "store/label.hpp"

namespace levee::fleet {
namespace {

using store::LogSite;

struct Contents {
    std::uint64_t epoch = 0;
    Stamp since{};
    Stamp clock{};
    std::map<std::uint64_t, Record> records;
};

Task<std::optional<Contents>> read_whole(Base base, const PurgeLog& log, LogSite site) {
    Contents contents;
    Spot cursor;
    for (bool complete = false; !complete;) {
        std::optional<BeatAnswer> page = co_await log.read(base, site, cursor);
        if (!page) co_return std::nullopt;
        for (Record& record : page->records) contents.records.emplace(record.id, std::move(record));
        cursor = page->cursor;
        complete = page->complete;
        contents.epoch = cursor.epoch;
        contents.since = std::max(contents.since, page->since);
        contents.clock = page->clock;
    }
    co_return contents;
}

Task<bool> fill(Base base, const PurgeLog& log, LogSite site, const Contents& all) {
    const std::optional<Contents> own = co_await read_whole(base, log, site);
    if (!own) co_return false;
    for (const auto& [id, record] : all.records) {
        if (record.stamp <= all.since || own->records.contains(id)) continue;
        const std::optional<AppendAnswer> answer = co_await log.append(base, site, record, {});
        if (!answer) co_return false;
    }
    co_return co_await log.rebase(base, site, own->epoch, own->since, all.since, all.clock);
}

}  // namespace

Task<bool> copy_logs(Base base, const PurgeLog& log, const store::Layout& layout) {
    const std::vector<LogSite> from = layout.current->logs();
    Contents all;
    std::vector<Stamp> since;
    for (const LogSite& site : from) {
        std::optional<Contents> contents = co_await read_whole(base, log, site);
        if (!contents) continue;
        all.records.merge(contents->records);
        all.clock = std::max(all.clock, contents->clock);
        since.push_back(contents->since);
    }
    // With too few of them to be sure of every purge, all that came before is lost.
    const std::size_t readers = Quorum::of(from.size()).readers;
    std::ranges::sort(since);
    all.since = since.size() >= readers
                    ? since[readers - 1]
                    : Stamp{static_cast<std::uint64_t>(store::microseconds(net::wall_clock()))};

    const std::vector<LogSite> to = layout.next->logs();
    std::size_t filled = 0;
    for (const LogSite& site : to) {
        if (co_await fill(base, log, site, all)) ++filled;
    }
    co_return filled >= Quorum::of(to.size()).writers;
}

}  // namespace levee::fleet
