#include "origin/gate.hpp"

namespace levee::origin {

/// A place in the queue, given up when it is destroyed.
class Gate::Place {
public:
    Place(Gate& gate, net::Loop& loop) : turn(loop), gate_(gate) {}
    ~Place() { give_up(); }

    /// False if there is nothing to wait for: it was let in, or the queue is full.
    bool queue() {
        const std::scoped_lock lock(gate_.mutex_);
        if (gate_.inside_ < gate_.limit_) {
            ++gate_.inside_;
            admitted_ = true;
        } else if (gate_.queue_.size() < gate_.queue_limit_) {
            position_ = gate_.queue_.insert(gate_.queue_.end(), this);
        }
        return position_.has_value();
    }

    /// With the gate locked.
    void admit() {
        gate_.queue_.erase(*std::exchange(position_, std::nullopt));
        admitted_ = true;
        turn.wake();
    }

    Slot give_up() {
        const std::scoped_lock lock(gate_.mutex_);
        if (position_) gate_.queue_.erase(*std::exchange(position_, std::nullopt));
        return Slot(std::exchange(admitted_, false) ? &gate_ : nullptr);
    }

    net::Signal turn;

private:
    Gate& gate_;
    std::optional<std::list<Place*>::iterator> position_;
    bool admitted_ = false;
};

Gate::Slot Gate::try_enter() {
    const std::scoped_lock lock(mutex_);
    if (inside_ >= limit_) return nullptr;
    ++inside_;
    return Slot(this);
}

Task<Gate::Slot> Gate::enter(net::Loop& loop, Duration patience) {
    if (Slot slot = try_enter()) co_return slot;
    Place place(*this, loop);
    if (place.queue()) co_await place.turn.wait(patience);
    co_return place.give_up();
}

void Gate::leave() {
    const std::scoped_lock lock(mutex_);
    if (queue_.empty()) {
        --inside_;
    } else {
        queue_.front()->admit();
    }
}

std::size_t Gate::inside() const {
    const std::scoped_lock lock(mutex_);
    return inside_;
}

std::size_t Gate::queued() const {
    const std::scoped_lock lock(mutex_);
    return queue_.size();
}

}  // namespace levee::origin
