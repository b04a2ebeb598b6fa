#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

/// A fleet in simulated time: the project's Ledger, Purging and PurgeTable, driven as Heartbeats and Purges
/// drive them, through a storm of faults and the calm that follows.
namespace levee::fleet::model {

/// A rule to take out, to show that it is needed and that the model would notice.
enum class Flaw : std::uint8_t {
    none,
    one_writer_fewer,
    one_reader_fewer,
    young_logs_count,
    touch_from_hearing,
    reset_forgets_since,
    snapshots_count,
};

struct Setup {
    std::uint64_t seed = 0;
    std::size_t rings = 1;  ///< Two, as during a change.
    Flaw flaw = Flaw::none;
};

/// How often each thing happened.
using Tally = std::map<std::string_view, std::size_t>;

inline constexpr std::string_view stale_read = "a proxy in touch found a purged entry clear";

/// Returns the first promise that was broken, or nothing.
std::string_view run(const Setup& setup, Tally& tally);

}  // namespace levee::fleet::model
