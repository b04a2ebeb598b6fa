#include "store/lease.hpp"

#include "store/scripts.hpp"

namespace levee::store {

std::optional<redis::Answer> Lease::release(std::string_view news) {
    if (std::exchange(released_, true) || !connection_.node().up()) return std::nullopt;
    return connection_.run(lua::release, 1, key_, variant_, holder_, news);
}

void Lease::tend(bool renew) {
    if (!released_ && overtaken && overtaken()) release({});
    const redis::Node& owner = connection_.node();
    if (renew && !released_ && owner.up())
        connection_.run(lua::renew, 1, key_, variant_, holder_, owner.settings.lease.count());
}

}  // namespace levee::store
