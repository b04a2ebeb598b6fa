#include "fleet/purge_log.hpp"

#include "fleet/scripts.hpp"

namespace levee::fleet {
namespace {

std::uint64_t number_in(redis::Value value) {
    return static_cast<std::uint64_t>(value.number());
}

}  // namespace

// The key's name carries the format's version: two releases that differ in it must not reset each other's
// log.
PurgeLog::PurgeLog(const config::Config& config, std::string proxy_name)
    : settings_(config.purge),
      proxy_name_(std::move(proxy_name)),
      key_(config.redis.key_namespace + ":purges:1"),
      channel_(key_) {}

template <class... Words>
redis::Answer PurgeLog::ask(redis::Connection& node, std::string_view operation, Stamp seen,
                            const Words&... words) const {
    return node.run(lua::log, 1, key_, operation, static_cast<std::uint64_t>(seen),
                    std::chrono::microseconds(settings_.in_touch_for).count(), words...);
}

Task<std::optional<BeatAnswer>> PurgeLog::beat(redis::Connection& node, Beat beat) const {
    redis::Answer asked = ask(node, "beat", beat.clock, proxy_name_, beat.cursor.epoch, beat.cursor.number);
    const redis::Reply reply = co_await asked;
    if (!reply.ok()) co_return std::nullopt;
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
            ++node.node().corrupt;
            answer.skipped = true;
            answer.since = answer.clock;
        }
    }
    co_return answer;
}

Task<std::optional<Stamp>> PurgeLog::clock(redis::Connection& node, Stamp seen) const {
    redis::Answer asked = ask(node, "clock", seen);
    const redis::Reply reply = co_await asked;
    if (!reply.ok()) co_return std::nullopt;
    co_return Stamp{number_in(reply)};
}

Task<std::optional<AppendAnswer>> PurgeLog::append(redis::Connection& node, const Record& record,
                                                   Spot spot) const {
    redis::Answer asked = ask(node, "append", record.stamp, record.encode(), spot.epoch, spot.number,
                              settings_.max_log_size, channel_);
    const redis::Reply reply = co_await asked;
    if (!reply.ok()) co_return std::nullopt;
    AppendAnswer answer{.spot = {number_in(reply[0]), number_in(reply[1])}, .mature = reply[2].number() != 0};
    for (std::size_t index = 0; index < reply[3].size(); ++index) {
        answer.roster.push_back({std::string(reply[3][index][0].text()), reply[3][index][1].number() != 0});
    }
    co_return answer;
}

redis::Answer PurgeLog::leave(redis::Connection& node) const {
    return ask(node, "leave", {}, proxy_name_);
}

}  // namespace levee::fleet
