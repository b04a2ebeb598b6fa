#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>

#include "net/recycler.hpp"

namespace levee::net {

/// Bytes that have been read and not yet used. Views of them last until the next call of `space` or
/// `release`.
class Buffer {
public:
    std::span<char> bytes() { return {storage_.get() + begin_, size()}; }
    std::string_view text() const { return {storage_.get() + begin_, size()}; }
    std::size_t size() const { return end_ - begin_; }
    bool empty() const { return begin_ == end_; }

    /// Room for at least `wanted` more bytes.
    std::span<char> space(std::size_t wanted) {
        if (empty()) begin_ = end_ = 0;
        if (capacity() - end_ < wanted) make_room(wanted);
        return {storage_.get() + end_, capacity() - end_};
    }

    void append(std::string_view more) { commit(more.copy(space(more.size()).data(), more.size())); }
    void commit(std::size_t count) { end_ += count; }
    void consume(std::size_t count) { begin_ += count; }

    /// Lets others use its storage, unless it holds something.
    void release() {
        if (empty()) *this = {};
    }

private:
    struct GiveBack {
        std::size_t capacity;
        void operator()(char* storage) const { recycler::give_back(storage, capacity); }
    };
    using Storage = std::unique_ptr<char, GiveBack>;

    std::size_t capacity() const { return storage_ ? storage_.get_deleter().capacity : 0; }

    void make_room(std::size_t wanted) {
        const std::string_view kept = text();
        if (capacity() - kept.size() >= wanted) {
            std::memmove(storage_.get(), kept.data(), kept.size());
        } else {
            const std::size_t size = recycler::capacity_for(2 * kept.size() + wanted);
            Storage larger(static_cast<char*>(recycler::take(size)), {size});
            std::copy(kept.begin(), kept.end(), larger.get());
            storage_ = std::move(larger);
        }
        begin_ = 0;
        end_ = kept.size();
    }

    Storage storage_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace levee::net
