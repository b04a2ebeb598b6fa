#include "store/memory_tier.hpp"

#include <algorithm>
#include <bit>

#include <malloc.h>
#include <xxhash.h>

namespace levee::store {
namespace {

/// The table and the filters are sized for entries this small.
constexpr std::uint64_t small_entry = 1024;

constexpr std::uint64_t small_queue_share = 10;

constexpr std::uint64_t heap_slack = std::uint64_t{4} << 20;

std::uint64_t expected_entries(std::uint64_t size) {
    return std::max<std::uint64_t>(size / small_entry, 1);
}

}  // namespace

MemoryTier::MemoryTier(std::uint64_t size, std::size_t readers, std::uint64_t seed)
    : size_(size),
      seed_(seed),
      bucket_mask_(std::bit_ceil(expected_entries(size)) - 1),
      buckets_(pages::make_table<std::atomic<Node*>>(bucket_mask_ + 1)),
      asked_(expected_entries(size)),
      ghosts_(expected_entries(size)),
      budget_(size - std::min(size, (bucket_mask_ + 1) * sizeof(std::atomic<Node*>) + asked_.size_in_bytes() +
                                        ghosts_.size_in_bytes())),
      grace_(readers) {}

MemoryTier::~MemoryTier() {
    for (Fifo* queue : {&small_, &main_}) queue->nodes.clear_and_dispose(std::default_delete<Node>());
}

std::uint64_t MemoryTier::cost_of(const Entry& entry) {
    constexpr std::uint64_t allocator_overhead = 32;
    return entry.footprint() + sizeof(Node) + allocator_overhead;
}

MemoryTier::Hash MemoryTier::hash_of(std::string_view key) const {
    return static_cast<Hash>(XXH3_64bits_withSeed(key.data(), key.size(), seed_));
}

/// Latest first. `visit` may retire the node that it is given.
template <class Visit>
void MemoryTier::each_node(Hash hash, std::string_view key, Visit visit) {
    for (Node* node = bucket(hash).load(); node != nullptr; node = node->next.load()) {
        if (node->holds(hash, key)) visit(*node);
    }
}

bool MemoryTier::admits(std::string_view key, std::uint64_t size) {
    if (size >= budget_) return false;
    const Hash hash = hash_of(key);
    const std::scoped_lock lock(mutex_);
    // Eviction frees whole entries, so a full tier has some room left.
    const bool full = used() + size + small_entry > budget_ || (evictions_ > 0 && used() > budget_ / 16 * 15);
    if (!full) return true;
    bool present = false;
    each_node(hash, key, [&](const Node&) { present = true; });
    return present || asked_.seen_before(hash);
}

void MemoryTier::put(EntryRef entry, std::size_t max_variants, Queue queue) {
    entry = entry->settled();
    const std::uint64_t cost = cost_of(*entry);
    if (cost > budget_) return;
    auto node = std::make_unique<Node>();
    node->hash = hash_of(entry->key());
    node->entry = std::move(entry);
    const Entry& added = *node->entry;

    std::unique_lock lock(mutex_);
    Node* replaced = nullptr;
    each_node(node->hash, added.key(), [&](Node& other) {
        if (other.entry->variant() == added.variant() && other.entry->vary() == added.vary())
            replaced = &other;
    });
    if (replaced != nullptr) {
        if (replaced->entry->facts().requested > added.facts().requested) return;
        queue = std::max(queue, replaced->queue);
        node->uses = replaced->uses.load();
    } else if (evictions_ > 0 && ghosts_.contains(node->hash)) {
        queue = Queue::main;
    }

    // The new entry is there before the old one goes, so a reader finds one or the other.
    Node& linked = *node.release();
    linked.next = bucket(linked.hash).load();
    bucket(linked.hash) = &linked;
    std::size_t variants = 0;
    each_node(linked.hash, added.key(), [&](Node& other) {
        if (&other == replaced || ++variants > max_variants) retire(other);
    });
    while (used() + cost > budget_) evict_one();
    enqueue(linked, queue);
    free_retired();
    const bool trims = has_left_heap();
    lock.unlock();
    if (trims) ::malloc_trim(0);
}

/// Where bodies on pages have taken the place of small entries, the heap would keep what those took.
bool MemoryTier::has_left_heap() {
    const bool has_left = on_heap_ + std::max(heap_slack, size_ / 32) < most_on_heap_;
    most_on_heap_ = has_left ? on_heap_ : std::max(most_on_heap_, on_heap_);
    return has_left;
}

void MemoryTier::erase(std::string_view key, const Unwanted& unwanted) {
    const Hash hash = hash_of(key);
    const std::scoped_lock lock(mutex_);
    each_node(hash, key, [&](Node& node) {
        if (!unwanted || unwanted(*node.entry)) retire(node);
    });
    free_retired();
}

std::vector<EntryRef> MemoryTier::erase_in(std::size_t first_bucket, std::size_t buckets,
                                           const Unwanted& unwanted) {
    std::vector<EntryRef> erased;
    const std::scoped_lock lock(mutex_);
    for (std::size_t index = first_bucket; index < std::min(first_bucket + buckets, bucket_count());
         ++index) {
        for (Node* node = buckets_[index].load(); node != nullptr; node = node->next.load()) {
            if (!unwanted(*node->entry)) continue;
            erased.push_back(node->entry);
            retire(*node);
        }
    }
    free_retired();
    return erased;
}

void MemoryTier::enqueue(Node& node, Queue queue) {
    node.queue = queue;
    fifo(queue).nodes.push_back(node);
    fifo(queue).bytes += cost_of(*node.entry);
    if (!node.entry->is_lendable()) on_heap_ += node.entry->footprint();
}

void MemoryTier::dequeue(Node& node) {
    Fifo& queue = fifo(node.queue);
    queue.nodes.erase(queue.nodes.iterator_to(node));
    queue.bytes -= cost_of(*node.entry);
    if (!node.entry->is_lendable()) on_heap_ -= node.entry->footprint();
}

void MemoryTier::evict_one() {
    for (;;) {
        const bool from_small = small_.bytes > budget_ / small_queue_share || main_.nodes.empty();
        Node& oldest = (from_small ? small_ : main_).nodes.front();
        const std::uint8_t uses = oldest.uses.load(std::memory_order_relaxed);
        if (uses == 0) {
            if (from_small) ghosts_.seen_before(oldest.hash);
            ++evictions_;
            retire(oldest);
            return;
        }
        oldest.uses.store(from_small ? 0 : uses - 1, std::memory_order_relaxed);
        dequeue(oldest);
        enqueue(oldest, Queue::main);
    }
}

void MemoryTier::retire(Node& node) {
    std::atomic<Node*>* link = &bucket(node.hash);
    while (link->load() != &node) link = &link->load()->next;
    *link = node.next.load();
    dequeue(node);
    retired_.emplace_back(&node);
}

void MemoryTier::free_retired() {
    while (!(in_grace_.empty() && retired_.empty()) && grace_.is_over()) {
        in_grace_.clear();
        in_grace_.swap(retired_);
        grace_.begin();
    }
}

void MemoryTier::reclaim() {
    const std::scoped_lock lock(mutex_);
    free_retired();
}

MemoryTier::Usage MemoryTier::usage() const {
    const std::scoped_lock lock(mutex_);
    return {used(), small_.nodes.size() + main_.nodes.size(), evictions_};
}

}  // namespace levee::store
