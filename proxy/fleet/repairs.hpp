#pragma once

#include <string>

#include "fleet/reconcile.hpp"

namespace levee::fleet {

/// Makes the copies of each key alike again: on command, and when a node returns. It runs on one loop.
class Repairs {
public:
    Repairs(Base base, const config::Resharding& settings) : base_(base), settings_(settings) {}

    /// Returns why not, or nothing.
    std::string start();

    void node_returned(redis::Node& node);

    bool running() const { return running_; }

    /// Of the one that is running, or else of the last.
    const Progress& progress() const { return progress_; }
    const std::string& error() const { return error_; }

private:
    Task<> claim_and_repair(redis::Node& node);
    Task<> repair(const redis::Node* only);

    const Base base_;
    const config::Resharding& settings_;
    bool running_ = false;
    Progress progress_;
    std::string error_;
};

}  // namespace levee::fleet
