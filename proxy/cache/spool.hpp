#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "cache/cache.hpp"

namespace levee::cache {

/// A nameless file that holds an upload while it is measured. The disk is touched only off the loop.
class Spool {
public:
    explicit Spool(Worker& worker) : worker_(worker) {}
    Spool(const Spool&) = delete;
    ~Spool();

    /// False if the disk or the limit on all spools has no room.
    Task<bool> append(std::string_view data);

    /// Replaces `data` with up to `count` bytes from the offset.
    Task<bool> read(std::uint64_t offset, std::size_t count, std::string& data);

    std::uint64_t size() const { return size_; }

private:
    Task<bool> on_disk(std::function<bool()> job);

    Worker& worker_;
    int file_ = -1;
    std::uint64_t size_ = 0;
};

}  // namespace levee::cache
