#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "net/signal.hpp"
#include "redis/monitor.hpp"

namespace levee::store {

/// Where this process's fills hear from the other proxies whose leases they wait for.
class LeaseBoard {
public:
    explicit LeaseBoard(std::string channel) : channel_(std::move(channel)) {}

    redis::Subscription subscription() {
        return {channel_, [this](redis::Node&, std::string_view message) { deliver(message); }};
    }

    /// Names one fill to the fleet, as the holder of a lease or as one who waits for it.
    class Ticket {
    public:
        Ticket(LeaseBoard& board, net::Loop& loop);
        ~Ticket();

        const std::string& name() const { return name_; }

        /// What the holder said when it let go, or nothing if the time ran out.
        Task<std::optional<std::string>> wait(Duration timeout);

    private:
        friend class LeaseBoard;
        LeaseBoard& board_;
        net::Signal arrived_;
        std::uint64_t number_;
        std::string name_;
        std::optional<std::string> news_;
    };

private:
    void deliver(std::string_view message);

    const std::string channel_;
    std::mutex mutex_;
    std::uint64_t issued_ = 0;
    std::unordered_map<std::uint64_t, Ticket*> tickets_;
};

}  // namespace levee::store
