#include "store/lease.hpp"

#include "store/scripts.hpp"

namespace levee::store {

Lease::~Lease() {
    if (connection_.node().up()) connection_.run(lua::release, 1, key_, variant_, holder_, news);
}

void Lease::renew() {
    const redis::Node& owner = connection_.node();
    if (owner.up()) connection_.run(lua::renew, 1, key_, variant_, holder_, owner.settings.lease.count());
}

}  // namespace levee::store
