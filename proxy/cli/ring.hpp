#pragma once

#include <optional>
#include <string>

#include "cli/remote.hpp"

/// `levee ring` and `levee repair`. Each returns the exit status.
namespace levee::cli {

struct RingChange {
    std::string node;  ///< A URL to add, or else a name.
    std::optional<std::string> name;
    std::optional<unsigned> weight;
    bool dry_run = false;
    bool no_wait = false;
};

void print_ring(const boost::json::object& ring, bool as_json);

int show_ring(const Remote& remote);
int add_node(const Remote& remote, const RingChange& change);
int remove_node(const Remote& remote, const RingChange& change);
int weigh_node(const Remote& remote, const RingChange& change);
int roll_back_ring(const Remote& remote);
int repair(const Remote& remote, bool no_wait);

}  // namespace levee::cli
