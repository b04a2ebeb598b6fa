#include "cache/compression.hpp"

#include "cache/codecs.hpp"
#include "cache/pieces.hpp"

namespace levee::cache {
namespace {

Task<> share_in_background(Worker& worker, store::EntryRef entry, store::EntryRef part) {
    co_await share_part(worker, *entry, std::move(part));
}

Task<store::EntryRef> read_or_compress(Worker& worker, const policy::Inquiry& inquiry, store::EntryRef entry,
                                       http::Coding coding) {
    const PartKey key(*entry, coding);
    store::EntryRef part = co_await read_part(worker, *entry, key);
    if (part) co_return part;
    const origin::Gate::Slot slot = worker.cache.compressions.try_enter();
    if (!slot) co_return nullptr;

    std::string joined;
    Pieces pieces(worker, inquiry, entry);
    for (std::size_t index = 0; index < entry->piece_count(); ++index) {
        const store::EntryRef piece = co_await pieces.read(index, entry->piece_checksum(index));
        if (!piece) co_return nullptr;
        joined += piece->body();
    }
    const std::string_view body = entry->in_pieces() ? joined : entry->body();
    co_await worker.cache.workshop.run(worker.loop,
                                       [&] { part = make_part(*entry, key, encode(coding, body)); });

    worker.stats.compressions.add();
    worker.cache.memory.put(part);
    worker.loop.spawn(share_in_background(worker, entry, part));
    co_return part;
}

}  // namespace

Task<store::EntryRef> compressed(Worker& worker, const policy::Inquiry& inquiry, store::EntryRef entry,
                                 http::Coding coding) {
    std::string key(PartKey(*entry, coding).text());
    return worker.cache.parts.run(worker.loop, std::move(key),
                                  read_or_compress(worker, inquiry, std::move(entry), coding));
}

}  // namespace levee::cache
