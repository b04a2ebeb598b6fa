#pragma once

// What the scenarios of ring changes need, besides `kit/scenario.hpp`.

#include <cstddef>
#include <string>
#include <vector>

#include "kit/etcd.hpp"
#include "kit/json.hpp"
#include "kit/load.hpp"
#include "kit/purging.hpp"

namespace kit {

/// A change waits this long for the logs to count, and for a proxy that has died.
inline const std::string brief_touch = "purge: {in_touch_for: 3s}\n";

inline const std::string quick_change = "resharding: {switch_for: 200ms}\n";

/// A change that a proxy with these settings drives stays `syncing`, or `switching`, for longer than a test
/// takes.
std::string stuck_in(const std::string& state);

/// The nodes with these one-letter names.
Nodes nodes_of(Ring& ring, const std::string& names);

Response put_ring(const Proxy& proxy, const Nodes& nodes);
Response post(const Proxy& proxy, const std::string& admin_path);

/// What GET /ring has at this JSON pointer: a string as it is, anything else as JSON, or else nothing.
std::string ring_says(const Proxy& proxy, const std::string& pointer);
void await_ring(const Proxy& proxy, const std::string& pointer, const std::string& value);
void await_end_of_syncing(const Proxy& proxy);

/// The names of the ring's nodes, joined.
std::string members(const Proxy& proxy);

/// Waits until the change that the proxy knows of is over, and returns how it ended.
std::string outcome(const Proxy& proxy);

/// Servers a to e, of which a, b and c are the ring in etcd and hold every page of a site.
struct Deployment {
    /// `settings` are those of `first`, the proxy that has fetched the pages.
    explicit Deployment(const std::string& settings = quick_change, std::size_t page_count = 300);

    /// Another proxy. Like the first it has no memory tier, and its file names a, b and c.
    Proxy start_proxy(const std::string& settings = quick_change);

    /// Has `first` begin a change to these nodes.
    void change_to(const std::string& names);
    /// And waits until it is driving the change in that state.
    void change_to(const std::string& names, const std::string& state);

    /// Half of the pages, so that the others have to move unread.
    Load load(const Proxy& proxy) const;

    /// Asks for every page, and returns how many fetches there have been besides the first of each.
    std::size_t refetched(const Proxy& proxy) const;

    Site origin;
    Etcd etcd;
    Ring ring{5};
    const std::vector<std::string> pages;
    Proxy first;
};

}  // namespace kit
