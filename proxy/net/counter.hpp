#pragma once

#include <atomic>
#include <cstdint>

namespace levee::net {

/// A count that one thread writes and any may read. It costs what a plain integer does.
class Counter {
public:
    void add(std::int64_t amount = 1) { count_.store(value() + amount, std::memory_order_relaxed); }
    std::int64_t value() const { return count_.load(std::memory_order_relaxed); }

private:
    std::atomic<std::int64_t> count_ = 0;
};

/// Counts something for as long as it lasts.
class Counted {
public:
    explicit Counted(Counter& counter, std::int64_t amount = 1) : counter_(counter), amount_(amount) {
        counter_.add(amount_);
    }
    Counted(const Counted&) = delete;
    ~Counted() { counter_.add(-amount_); }

private:
    Counter& counter_;
    std::int64_t amount_;
};

}  // namespace levee::net
