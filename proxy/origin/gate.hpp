#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>

#include "net/signal.hpp"

namespace levee::origin {

/// A limit on how many do something at once, for all workers together, with a bounded queue before it.
class Gate {
    struct Leave {
        void operator()(Gate* gate) const { gate->leave(); }
    };

public:
    /// Empty if there was no room.
    using Slot = std::unique_ptr<Gate, Leave>;

    Gate(std::size_t limit, std::size_t queue_limit) : limit_(limit), queue_limit_(queue_limit) {}

    Slot try_enter();
    Task<Slot> enter(net::Loop& loop, Duration patience);

    std::size_t inside() const;
    std::size_t queued() const;

private:
    class Place;
    void leave();

    const std::size_t limit_;
    const std::size_t queue_limit_;
    mutable std::mutex mutex_;
    std::size_t inside_ = 0;
    std::list<Place*> queue_;
};

}  // namespace levee::origin
