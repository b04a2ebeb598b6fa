#include "cache/window.hpp"

#include <algorithm>

#include "store/entry.hpp"

namespace levee::cache {

using store::piece_size;

std::size_t Window::append(std::string_view data) {
    if (checksums_.size() == first_ + pieces_.size()) {
        if (pieces_.size() == max_pieces) {
            pieces_.erase(pieces_.begin());
            ++first_;
        }
        pieces_.push_back(std::make_shared<std::string>());
    }
    std::shared_ptr<std::string>& piece = pieces_.back();
    data = data.substr(0, piece_size - piece->size());
    if (const std::size_t needed = piece->size() + data.size(); needed > piece->capacity()) {
        const std::uint64_t likely =
            length_ ? piece->size() + (*length_ - size_) : std::max(2 * needed, size_);
        auto larger = std::make_shared<std::string>();
        larger->reserve(std::clamp<std::uint64_t>(likely, needed, piece_size));
        larger->append(*piece);
        piece = std::move(larger);
    }
    piece->append(data);
    size_ += data.size();
    return data.size();
}

std::string_view Window::last_piece() const {
    return pieces_.empty() ? std::string_view() : *pieces_.back();
}

void Window::seal() {
    checksums_.push_back(store::checksum_of(last_piece()));
}

std::uint64_t Window::kept_from() const {
    return first_ * piece_size;
}

std::uint64_t Window::kept_from_next() const {
    return (pieces_.size() == max_pieces ? first_ + 1 : 0) * piece_size;
}

std::optional<Slice> Window::from(std::uint64_t offset) const {
    const std::uint64_t index = offset / piece_size;
    if (index < first_) return std::nullopt;
    const std::shared_ptr<std::string>& piece = pieces_[index - first_];
    return Slice{piece, std::string_view(*piece).substr(offset % piece_size)};
}

}  // namespace levee::cache
