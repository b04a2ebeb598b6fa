#pragma once

// What the scenarios of purges and of Redis faults need, besides `kit/scenario.hpp`.

#include <cstddef>
#include <stdexcept>
#include <string>

#include "kit/links.hpp"
#include "kit/proxy.hpp"
#include "kit/site.hpp"

namespace kit {

/// A fleet's first purge waits this long for the logs to count, and a proxy that stalls as long lapses.
inline const std::string short_touch = "purge: {in_touch_for: 2s}\n";

/// Such a proxy does not lapse within a test.
inline const std::string long_touch = "purge: {in_touch_for: 10m}\n";

inline const std::string memory_off = "memory: {size: 0}\n";

/// For the admin listener. `members` is what stands between the braces of the JSON.
inline Request purge_order(const std::string& members) {
    return {.method = "POST", .target = "/purge", .body = "{" + members + "}"};
}

/// Returns the status.
inline int purge(const Proxy& proxy, const std::string& members) {
    return proxy.admin().ask(purge_order(members)).status;
}

inline int purge_url(const Proxy& proxy, const std::string& url) {
    return purge(proxy, R"("urls": [")" + url + R"("])");
}

inline std::size_t node_metric(const Proxy& proxy, const std::string& name, const Redis& node) {
    return proxy.metric(labelled(name, "node", node.name()));
}

/// A target that this node owns. The proxy has fetched it, and some others.
inline std::string page_on(const Redis& node, const Proxy& proxy) {
    for (const std::string& target : numbered("/on/" + node.name() + "/", 100)) {
        const std::size_t reads = node_metric(proxy, "levee_redis_reads_total", node);
        proxy.get(target);
        if (node_metric(proxy, "levee_redis_reads_total", node) > reads) return target;
    }
    throw std::runtime_error("no lookup goes to " + node.name());
}

/// A fill gives up its lease once it has stored its entry.
inline void await_fills(Ring& ring) {
    for (const Redis& node : ring) {
        await_count("the number of leases on " + node.name(), 0, [&] { return node.leases().size(); });
    }
}

}  // namespace kit
