#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "cache/parts.hpp"
#include "origin/call.hpp"

namespace levee::cache {

/// Reads the pieces of a long body. One that no tier has any more is fetched again, and used only if its
/// checksum shows that it is the same: a client gets one version, or a broken transfer.
class Pieces {
public:
    Pieces(Worker& worker, const policy::Inquiry& inquiry, store::EntryRef whole)
        : worker_(worker), inquiry_(inquiry), whole_(std::move(whole)) {}

    /// Nothing if it is lost for good.
    Task<store::EntryRef> read(std::size_t index, std::uint64_t checksum);

private:
    Task<store::EntryRef> read_or_fetch(std::size_t index, std::uint64_t checksum);
    Task<std::optional<std::string>> fetch(std::uint64_t offset);
    Task<bool> ask_origin(std::uint64_t offset);

    Worker& worker_;
    const policy::Inquiry& inquiry_;
    const store::EntryRef whole_;

    // An origin that ignores ranges sends it all, and the rest of that serves the later pieces.
    std::optional<origin::Call> call_;
    std::uint64_t position_ = 0;
    std::string_view unread_;
};

}  // namespace levee::cache
