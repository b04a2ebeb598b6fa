#pragma once

#include <string>
#include <thread>
#include <vector>

#include "kit/client.hpp"

namespace kit {

/// A client in the background that asks for these targets again and again.
class Load {
public:
    Load(const Endpoint& endpoint, std::vector<std::string> targets);

    /// Asks for every target once more, and stops. Returns all that went wrong: statuses but 200, and errors.
    Tally finish();

private:
    void run(const Endpoint& endpoint, const std::stop_token& stop);

    const std::vector<std::string> targets_;
    Tally failures_;
    std::jthread thread_;
};

}  // namespace kit
