#pragma once

#include "writes/writer.hpp"

/// Each write node lists all that may hold writes, so that a restart forgets none that was removed.
namespace levee::writes {

/// Brings this node's list up to date. Returns whether it named a node that this process did not know, and
/// now drains.
Task<bool> call_roll(Writer& writer, WriteNode& keeper);

/// Takes a node that is drained off every list.
void strike_off_roll(Writer& writer, const WriteNode& drained);

}  // namespace levee::writes
