#pragma once

#include <cstddef>
#include <deque>

#include "kit/link.hpp"

namespace kit {

/// One proxy's links to all the nodes of a ring.
class Links {
public:
    explicit Links(Ring& ring) {
        for (const Redis& redis : ring) links_.emplace_back(redis);
    }

    Nodes nodes() const {
        Nodes all;
        for (const Link& link : links_) all.push_back(link.node());
        return all;
    }

    Link& operator[](std::size_t index) { return links_.at(index); }

    void cut() {
        for (Link& link : links_) link.cut();
    }

    void heal() {
        for (Link& link : links_) link.heal();
    }

private:
    std::deque<Link> links_;
};

}  // namespace kit
