#pragma once

#include "net/dice.hpp"
#include "store/shared_tier.hpp"

namespace levee::fleet {

/// A loop, and its connections to the nodes.
struct Base {
    net::Loop& loop;
    store::SharedTier& shared;
    net::Dice& dice;
};

}  // namespace levee::fleet
