#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace levee::cache {

/// Bytes of a body, and what keeps them alive.
struct Slice {
    std::shared_ptr<const std::string> owner;
    std::string_view bytes;
};

/// The last few pieces of a body that is arriving, and the checksums of all of them. Bytes never move or
/// change once they are in, so a slice can be sent from another thread while more are appended.
class Window {
public:
    static constexpr std::size_t max_pieces = 4;

    /// With the length known, no piece has to be copied to grow.
    void expect(std::optional<std::uint64_t> length) { length_ = length; }

    /// Takes what fits in the last piece, and returns how much that was.
    std::size_t append(std::string_view data);

    std::uint64_t size() const { return size_; }
    std::string_view last_piece() const;

    /// Notes the last piece's checksum. The next byte begins a new piece.
    void seal();
    const std::vector<std::uint64_t>& checksums() const { return checksums_; }

    std::uint64_t kept_from() const;

    /// The offset of the first byte that would still be here after one more piece had begun.
    std::uint64_t kept_from_next() const;

    /// From the offset to the end of its piece. Nothing if that piece has left the window.
    std::optional<Slice> from(std::uint64_t offset) const;

private:
    std::vector<std::shared_ptr<std::string>> pieces_;
    std::size_t first_ = 0;  ///< The index in the body of the first of those.
    std::uint64_t size_ = 0;
    std::optional<std::uint64_t> length_;
    std::vector<std::uint64_t> checksums_;
};

}  // namespace levee::cache
