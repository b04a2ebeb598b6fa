#include "fleet/filter_store.hpp"

#include <fmt/core.h>

#include "fleet/scripts.hpp"

namespace levee::fleet {
namespace {

using store::LogSite;

constexpr std::size_t chunk_size = 256 * config::KiB;
constexpr std::size_t id_size = sizeof(std::uint64_t);

std::uint64_t number_in(redis::Value value) {
    return static_cast<std::uint64_t>(value.number());
}

}  // namespace

// The name carries the format's version.
FilterStore::FilterStore(Base base, const std::string& name)
    : base_(base), key_(fmt::format("{}:filter:1:{}", base.shared.topology.settings.key_namespace, name)) {}

template <class... Words>
redis::Answer FilterStore::ask(const LogSite& site, const Words&... words) {
    if (!site.is_up()) return redis::Answer::none();
    return base_.shared.connections[*site.node].run(lua::filter, 1, key_at(site), words...);
}

Task<std::optional<FilterStore::State>> FilterStore::state(LogSite site) {
    const redis::Reply reply = co_await ask(site, "state");
    if (!reply.ok()) co_return std::nullopt;
    State state{std::string(reply[0].text()), number_in(reply[1]), number_in(reply[2]),
                number_in(reply[3]),          number_in(reply[4]), std::string(reply[5].text())};
    co_return state;
}

Task<std::optional<std::string>> FilterStore::read_bits(LogSite site, const State& state) {
    std::string bits;
    for (std::uint64_t index = 0; index < state.chunks; ++index) {
        if (!site.is_up()) co_return std::nullopt;
        const redis::Reply reply = co_await base_.shared.connections[*site.node].send(
            "HMGET", key_at(site), fmt::format("b{}:{}", state.build, index));
        std::string_view chunk = reply[0].text();
        // Damaged bits would refuse ids that exist.
        const auto checksum = http::parse_number(http::take_until(chunk, ' '));
        if (checksum != store::checksum_of(chunk)) {
            if (reply.ok()) ask(site, "condemn", state.build);
            co_return std::nullopt;
        }
        bits += chunk;
    }
    co_return bits;
}

Task<bool> FilterStore::read_added(LogSite site, const State& state, std::uint64_t from,
                                   std::vector<std::uint64_t>& ids) {
    for (std::uint64_t index = std::max(from, state.first); index <= state.last; ++index) {
        const redis::Reply reply = co_await ask(site, "added", state.epoch, index);
        const std::string_view chunk = reply.text();
        if (!reply.is_text() || chunk.size() < id_size || chunk.size() % id_size != 0) co_return false;
        const std::size_t had = ids.size();
        ids.resize(had + chunk.size() / id_size - 1);
        chunk.copy(reinterpret_cast<char*>(ids.data() + had), chunk.size(), id_size);
    }
    co_return true;
}

Task<bool> FilterStore::add(LogSite site, std::span<const std::uint64_t> ids) {
    std::string_view bytes(reinterpret_cast<const char*>(ids.data()), ids.size_bytes());
    for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), chunk_size))) {
        const redis::Reply reply = co_await ask(site, "add", bytes.substr(0, chunk_size));
        if (!reply.ok()) co_return false;
    }
    co_return true;
}

Task<std::optional<std::string>> FilterStore::open(LogSite site) {
    const redis::Reply reply = co_await ask(site, "open");
    if (!reply.ok()) co_return std::nullopt;
    co_return std::string(reply.text());
}

Task<bool> FilterStore::replace(LogSite site, std::string ticket, std::uint64_t build, std::string_view bits,
                                Duration keep) {
    std::size_t chunks = 0;
    for (; chunks * chunk_size < bits.size(); ++chunks) {
        const std::string_view chunk = bits.substr(chunks * chunk_size, chunk_size);
        redis::Answer answer =
            ask(site, "put", build, chunks, fmt::format("{} {}", store::checksum_of(chunk), chunk));
        const redis::Reply reply = co_await answer;
        if (!reply.ok()) co_return false;
    }
    const redis::Reply reply = co_await ask(site, "commit", ticket, build, chunks,
                                            std::chrono::ceil<std::chrono::milliseconds>(keep).count());
    co_return reply.number() == 1;
}

Task<std::optional<FilterStore::Attendance>> FilterStore::attend(LogSite site, std::string_view proxy,
                                                                 Duration time) {
    const redis::Reply reply = co_await ask(site, "attend", proxy, time.count());
    if (!reply.ok()) co_return std::nullopt;
    co_return Attendance{number_in(reply[0]), Duration(reply[1].number())};
}

Task<> FilterStore::leave(LogSite site, std::string_view proxy) {
    redis::Answer answer = ask(site, "leave", proxy);
    co_await answer;
}

Task<bool> FilterStore::enrol(LogSite site, const State& other) {
    const redis::Reply reply = co_await ask(site, "enrol", other.roster);
    co_return reply.ok();
}

}  // namespace levee::fleet
