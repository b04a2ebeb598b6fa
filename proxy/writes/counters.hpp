#pragma once

#include <optional>

#include "writes/writer.hpp"

namespace levee::writes {

struct Reading {
    std::optional<std::int64_t> count;  ///< Nothing if the origin does not know the key, or failed.
    bool failed = false;
};

/// The origin's last total, which is asked for if no node has it, and what the shards have yet to flush.
Task<Reading> read_counter(Writer& writer, const policy::Route& route, std::string key);

/// Posts the node's oldest batch of this counter, if it is this proxy's turn. Returns whether there was one.
Task<bool> flush(Writer& writer, WriteNode& node, const Backlog& backlog);

}  // namespace levee::writes
