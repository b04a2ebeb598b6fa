#include "fleet/purge_log.hpp"

#include <fmt/core.h>

#include "fleet/scripts.hpp"

namespace levee::fleet {
namespace {

using store::LogSite;

std::uint64_t number_in(redis::Value value) {
    return static_cast<std::uint64_t>(value.number());
}

std::uint64_t number_of(Stamp stamp) {
    return static_cast<std::uint64_t>(stamp);
}

std::optional<BeatAnswer> page_in(const redis::Reply& reply, const LogSite& site) {
    if (!reply.ok()) return std::nullopt;
    BeatAnswer answer{.cursor = {number_in(reply[0]), number_in(reply[1])},
                      .skipped = reply[2].number() != 0,
                      .complete = reply[3].number() != 0,
                      .since = Stamp{number_in(reply[4])},
                      .clock = Stamp{number_in(reply[5])}};
    for (std::size_t index = 0; index < reply[6].size(); ++index) {
        if (std::optional<Record> record = Record::decode(reply[6][index].text())) {
            answer.records.push_back(std::move(*record));
        } else {
            // There is no telling what a damaged record purged.
            site.node->corrupt.note();
            answer.skipped = true;
            answer.since = answer.clock;
        }
    }
    return answer;
}

}  // namespace

// The key's name carries the format's version: two releases that differ in it must not reset each other's
// log.
PurgeLog::PurgeLog(const config::Config& config, std::string proxy_name)
    : settings_(config.purge),
      proxy_name_(std::move(proxy_name)),
      key_(config.redis.key_namespace + ":purges:1") {}

template <class... Words>
redis::Answer PurgeLog::ask(Base base, const store::Holder& site, std::string_view operation, Stamp seen,
                            const Words&... words) const {
    if (site.node == nullptr || (site.node->probed && !site.is_up())) return redis::Answer::none();
    return base.shared.connections[*site.node].run(
        lua::log, 1, site.tag.empty() ? key_ : fmt::format("{}:{{{}}}", key_, site.tag), operation,
        number_of(seen), std::chrono::microseconds(settings_.in_touch_for).count(), words...);
}

Task<std::optional<BeatAnswer>> PurgeLog::beat(Base base, LogSite site, Beat beat,
                                               RingVersions& versions) const {
    const store::Layout& layout = base.shared.layout();
    redis::Answer asked = ask(base, site, "beat", beat.clock, beat.cursor.epoch, beat.cursor.number,
                              proxy_name_, layout.lineage, layout.version);
    const redis::Reply reply = co_await asked;
    versions = {number_in(reply[7]), number_in(reply[8]), reply[9].number() != 0};
    co_return page_in(reply, site);
}

Task<std::optional<BeatAnswer>> PurgeLog::read(Base base, LogSite site, Spot cursor) const {
    redis::Answer asked = ask(base, site, "read", {}, cursor.epoch, cursor.number);
    const redis::Reply reply = co_await asked;
    co_return page_in(reply, site);
}

Task<std::optional<Stamp>> PurgeLog::clock(Base base, LogSite site, Stamp seen) const {
    redis::Answer asked = ask(base, site, "clock", seen);
    const redis::Reply reply = co_await asked;
    if (!reply.ok()) co_return std::nullopt;
    co_return Stamp{number_in(reply)};
}

Task<std::optional<AppendAnswer>> PurgeLog::append(Base base, LogSite site, const Record& record,
                                                   Spot spot) const {
    redis::Answer asked = ask(base, site, "append", record.stamp, record.encode(), spot.epoch, spot.number,
                              settings_.max_log_size, channel());
    const redis::Reply reply = co_await asked;
    if (!reply.ok()) co_return std::nullopt;
    AppendAnswer answer{.spot = {number_in(reply[0]), number_in(reply[1])}, .mature = reply[2].number() != 0};
    for (std::size_t index = 0; index < reply[3].size(); ++index) {
        answer.roster.push_back({std::string(reply[3][index][0].text()), reply[3][index][1].number() != 0});
    }
    co_return answer;
}

Task<> PurgeLog::leave(Base base, LogSite site) const {
    redis::Answer asked = ask(base, site, "leave", {}, proxy_name_);
    co_await asked;
}

Task<bool> PurgeLog::rebase(Base base, LogSite site, std::uint64_t epoch, Stamp earlier_since, Stamp since,
                            Stamp clock) const {
    redis::Answer asked =
        ask(base, site, "rebase", std::max(clock, since), epoch, number_of(earlier_since), number_of(since));
    const redis::Reply reply = co_await asked;
    co_return reply.ok();
}

Task<std::optional<std::size_t>> PurgeLog::count_roster(Base base, redis::Node& node) const {
    redis::Answer asked = ask(base, {&node}, "count", {});
    const redis::Reply reply = co_await asked;
    if (!reply.ok()) co_return std::nullopt;
    co_return number_in(reply);
}

}  // namespace levee::fleet
