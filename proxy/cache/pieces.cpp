#include "cache/pieces.hpp"

#include <fmt/core.h>

#include "cache/invalidation.hpp"
#include "policy/forwarding.hpp"

namespace levee::cache {

using store::piece_size;

Task<store::EntryRef> Pieces::read(std::size_t index, std::uint64_t checksum) {
    const PartKey key(*whole_, index);
    store::EntryRef piece = find_part(store::Reader::Pin(worker_.reader), worker_, key);
    if (piece) co_return piece;
    std::string name(key.text());
    co_return co_await worker_.cache.parts.run(worker_.loop, std::move(name), read_or_fetch(index, checksum));
}

Task<store::EntryRef> Pieces::read_or_fetch(std::size_t index, std::uint64_t checksum) {
    const PartKey key(*whole_, index);
    store::EntryRef piece = co_await read_part(worker_, *whole_, key);
    if (piece) co_return piece;

    const std::optional<std::string> bytes = co_await fetch(index * piece_size);
    if (!bytes) co_return nullptr;
    if (store::checksum_of(*bytes) != checksum) {
        co_await invalidate(worker_, {inquiry_.key});
        co_return nullptr;
    }
    piece = make_part(*whole_, key, *bytes);
    keep_part_in_memory(worker_, *whole_, piece);
    co_await share_part(worker_, *whole_, piece);
    co_return piece;
}

/// What the origin has there now. Nothing if the origin fails.
Task<std::optional<std::string>> Pieces::fetch(std::uint64_t offset) {
    if (!call_ && !co_await ask_origin(offset)) co_return std::nullopt;
    std::string bytes;
    while (bytes.size() < piece_size && !(unread_.empty() && call_->done())) {
        if (unread_.empty()) {
            const origin::Call::Chunk chunk = co_await call_->read_body();
            if (chunk.failure != origin::Failure::none) co_return std::nullopt;
            unread_ = chunk.data;
        }
        const bool wanted = position_ >= offset;
        const std::string_view taken =
            unread_.substr(0, wanted ? piece_size - bytes.size() : offset - position_);
        if (wanted) bytes += taken;
        position_ += taken.size();
        unread_.remove_prefix(taken.size());
    }
    if (call_->response().status == 206) {
        call_.reset();
        unread_ = {};
    }
    co_return bytes;
}

Task<bool> Pieces::ask_origin(std::uint64_t offset) {
    origin::Pool& pool = worker_.pool_for(inquiry_);
    origin::Origin& origin = pool.origin();
    origin::Call call(pool, "GET");
    policy::write_shared_request(call.request, inquiry_, origin.default_host);
    call.request += fmt::format("Range: bytes={}-{}\r\n\r\n", offset, offset + piece_size - 1);
    const origin::Failure failure = co_await call.fetch(worker_.loop);
    if (failure != origin::Failure::none) co_return false;
    // These say nothing of the body, so they must not pass for another version of it.
    const int status = call.response().status;
    if (status >= 500 || status == 408 || status == 429) co_return false;
    position_ = status == 206 ? offset : 0;
    call_.emplace(std::move(call));
    co_return true;
}

}  // namespace levee::cache
