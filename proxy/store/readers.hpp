#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace levee::store {

/// One thread's way to read shared structures without a lock. It writes only its own cache line.
class alignas(64) Reader {
public:
    /// While a pin lasts, nothing that its thread can reach is freed. It must not outlast a turn of the loop.
    class Pin {
    public:
        explicit Pin(Reader& reader) : reader_(reader) {
            if (reader_.depth_++ == 0) reader_.advance(std::memory_order_seq_cst);
        }
        Pin(const Pin&) = delete;
        ~Pin() {
            if (--reader_.depth_ == 0) reader_.advance(std::memory_order_release);
        }

    private:
        Reader& reader_;
    };

    /// Odd while it is pinned.
    std::uint64_t phase() const { return phase_.load(); }

private:
    void advance(std::memory_order order) { phase_.store(phase_.load(std::memory_order_relaxed) + 1, order); }

    std::atomic<std::uint64_t> phase_ = 0;
    int depth_ = 0;
};

/// Tells a writer when every reader that might have seen something has let go of it.
class GracePeriod {
public:
    explicit GracePeriod(std::size_t readers) : readers_(readers), phases_(readers) {}

    Reader& reader(std::size_t index) { return readers_[index]; }

    void begin() {
        for (std::size_t index = 0; index < readers_.size(); ++index)
            phases_[index] = readers_[index].phase();
    }

    bool is_over() const {
        for (std::size_t index = 0; index < readers_.size(); ++index) {
            if (phases_[index] % 2 == 1 && readers_[index].phase() == phases_[index]) return false;
        }
        return true;
    }

private:
    std::vector<Reader> readers_;
    std::vector<std::uint64_t> phases_;
};

}  // namespace levee::store
