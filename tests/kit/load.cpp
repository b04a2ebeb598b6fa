#include "kit/load.hpp"

#include <chrono>
#include <exception>

namespace kit {
namespace {

/// Leaves the processor to the servers.
constexpr std::chrono::milliseconds pause_between_requests{10};

}  // namespace

Load::Load(const Endpoint& endpoint, std::vector<std::string> targets)
    : targets_(std::move(targets)),
      thread_([this, endpoint](const std::stop_token& stop) { run(endpoint, stop); }) {}

void Load::run(const Endpoint& endpoint, const std::stop_token& stop) try {
    Client client(endpoint);
    for (bool last_round = false; !last_round;) {
        last_round = stop.stop_requested();
        for (const std::string& target : targets_) {
            const Response response = client.get(target);
            if (response.status != 200 || !response.complete) ++failures_[std::to_string(response.status)];
            if (!stop.stop_requested()) std::this_thread::sleep_for(pause_between_requests);
        }
    }
} catch (const std::exception& error) {
    ++failures_[error.what()];
}

Tally Load::finish() {
    thread_.request_stop();
    thread_.join();
    return failures_;
}

}  // namespace kit
