#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fleet/base.hpp"

namespace levee::fleet {

/// One filter's copies in Redis, which lie beside the purge logs. Each call gives nothing, or false, if the
/// node does not answer.
class FilterStore {
public:
    struct State {
        std::string epoch;        ///< Changes when the copy is lost.
        std::uint64_t build = 0;  ///< When its ids were loaded; 0 if it is not whole.
        std::uint64_t chunks = 0;
        std::uint64_t first = 0;  ///< Of the chunks of added ids.
        std::uint64_t last = 0;
        std::string roster;  ///< Packed.
    };

    struct Attendance {
        std::uint64_t build = 0;
        Duration left{};  ///< Until the first proxy on the roster lapses; negative if one has.
    };

    FilterStore(Base base, const std::string& name);

    Task<std::optional<State>> state(store::LogSite site);

    /// A copy whose bits turn out damaged is no longer whole.
    Task<std::optional<std::string>> read_bits(store::LogSite site, const State& state);

    /// Appends the ids of the chunks from `from` on. A copy in which one is damaged is lost.
    Task<bool> read_added(store::LogSite site, const State& state, std::uint64_t from,
                          std::vector<std::uint64_t>& ids);

    Task<bool> add(store::LogSite site, std::span<const std::uint64_t> ids);

    /// Returns a ticket for `replace`, which is void once the copy is lost.
    Task<std::optional<std::string>> open(store::LogSite site);

    /// In one step, once all the bits are there. Ids added since `keep` before the ticket stay.
    Task<bool> replace(store::LogSite site, std::string ticket, std::uint64_t build, std::string_view bits,
                       Duration keep);

    /// Keeps a proxy on the roster for that long.
    Task<std::optional<Attendance>> attend(store::LogSite site, std::string_view proxy, Duration time);
    Task<> leave(store::LogSite site, std::string_view proxy);

    /// Adds the proxies of another copy's roster.
    Task<bool> enrol(store::LogSite site, const State& other);

private:
    template <class... Words>
    redis::Answer ask(const store::LogSite& site, const Words&... words);

    std::string key_at(const store::LogSite& site) const {
        return site.tag.empty() ? key_ : key_ + ":{" + std::string(site.tag) + '}';
    }

    const Base base_;
    const std::string key_;
};

}  // namespace levee::fleet
