#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

namespace levee::net {

/// Bytes that have been read and not yet used. Views of them last until the next call of `space`.
class Buffer {
public:
    std::span<char> bytes() { return {storage_.get() + begin_, size()}; }
    std::string_view text() const { return {storage_.get() + begin_, size()}; }
    std::size_t size() const { return end_ - begin_; }
    bool empty() const { return begin_ == end_; }

    /// Room for at least `wanted` more bytes.
    std::span<char> space(std::size_t wanted) {
        if (empty()) begin_ = end_ = 0;
        if (capacity_ - end_ < wanted) make_room(wanted);
        return {storage_.get() + end_, capacity_ - end_};
    }

    void append(std::string_view more) { commit(more.copy(space(more.size()).data(), more.size())); }
    void commit(std::size_t count) { end_ += count; }
    void consume(std::size_t count) { begin_ += count; }

    /// Gives back what a large message made it grow to.
    void shrink_above(std::size_t capacity) {
        if (empty() && capacity_ > capacity) *this = {};
    }

private:
    void make_room(std::size_t wanted) {
        const std::string_view kept = text();
        if (capacity_ - kept.size() >= wanted) {
            std::memmove(storage_.get(), kept.data(), kept.size());
        } else {
            capacity_ = 2 * kept.size() + wanted;
            auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
            std::copy(kept.begin(), kept.end(), larger.get());
            storage_ = std::move(larger);
        }
        begin_ = 0;
        end_ = kept.size();
    }

    std::unique_ptr<char[]> storage_;
    std::size_t capacity_ = 0;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace levee::net
