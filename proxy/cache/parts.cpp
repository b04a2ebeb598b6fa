#include "cache/parts.hpp"

#include <fmt/compile.h>

namespace levee::cache {
namespace {

store::Keeping keeping_of(Worker& worker, const store::Entry& whole) {
    return {whole.terms().useful_until(), worker.heat.is_hot(whole.key())};
}

}  // namespace

PartKey::PartKey(const store::Entry& whole, char kind, std::size_t number) {
    const char* end = fmt::format_to(text_.data(), FMT_COMPILE("{:x}.{:x}{}{}"),
                                     store::checksum_of(whole.key()), whole.facts().body_id, kind, number);
    size_ = static_cast<std::size_t>(end - text_.data());
}

std::uint64_t largest_in_memory(const Cache& cache) {
    // With Redis to hold it, one long body need not push out so many others.
    return cache.memory.size() / (cache.topology.in_use() ? 8 : 2);
}

bool can_hold(const Cache& cache, std::uint64_t size) {
    return size <= largest_in_memory(cache) || size <= store::piece_size || cache.topology.in_use();
}

store::EntryRef make_part(const store::Entry& whole, const PartKey& key, std::string_view bytes) {
    return store::Entry::make({.requested = whole.facts().requested, .terms = whole.terms()},
                              {.key = key.text(), .body = bytes});
}

const store::Entry* find_part(const store::Reader::Pin& pin, Worker& worker, const PartKey& key) {
    return worker.cache.memory.find(pin, key.text(), [](const store::Entry&) { return true; });
}

Task<store::EntryRef> read_part(Worker& worker, const store::Entry& whole, PartKey key) {
    store::EntryRef part = find_part(store::Reader::Pin(worker.reader), worker, key);
    if (part || !worker.shared.enabled()) co_return part;
    const store::Want want{.key = key.text()};
    part = co_await worker.shared.read(want, keeping_of(worker, whole));
    if (part && worker.cache.memory.admits(key.text(), part->footprint()))
        keep_part_in_memory(worker, whole, part);
    co_return part;
}

void keep_part_in_memory(Worker& worker, const store::Entry& whole, const store::EntryRef& part) {
    // In the small queue, a body's later pieces would push out its first.
    if (!whole.in_pieces() || whole.facts().body_size <= largest_in_memory(worker.cache)) {
        worker.cache.memory.put(part, 1, store::MemoryTier::Queue::main);
    }
}

Task<store::Stored> share_part(Worker& worker, const store::Entry& whole, store::EntryRef part) {
    return worker.shared.store(std::move(part), keeping_of(worker, whole));
}

}  // namespace levee::cache
