#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "sketch/doorkeeper.hpp"
#include "store/entry.hpp"
#include "store/pages.hpp"
#include "store/readers.hpp"

namespace levee::store {

/// The entries in this process, for all its workers, evicted by S3-FIFO.
///
/// Readers take no lock: they walk the chains of a table that never resizes, and what a writer unlinks is
/// freed only after a grace period. Writers share one mutex.
class MemoryTier {
public:
    /// Where a new entry starts. Most must prove themselves in the small queue.
    enum class Queue : std::uint8_t { small, main };

    struct Usage {
        std::uint64_t bytes = 0;
        std::uint64_t entries = 0;
        std::uint64_t evictions = 0;
    };

    /// `size` bounds the entries, their bookkeeping and the table. With 0 nothing is kept.
    MemoryTier(std::uint64_t size, std::size_t readers, std::uint64_t seed);
    ~MemoryTier();

    Reader& reader(std::size_t index) { return grace_.reader(index); }
    std::uint64_t size() const { return size_; }

    /// The latest entry under this key that `wanted` accepts. It is valid while the pin lasts.
    template <class Wanted>
    const Entry* find(const Reader::Pin& /*pin*/, std::string_view key, Wanted wanted) const {
        const Hash hash = hash_of(key);
        // An entry's replacement goes to the front, where a reader that has set out would not see it.
        for (Node *walked = nullptr, *first = bucket(hash).load(); first != walked;
             walked = std::exchange(first, bucket(hash).load())) {
            for (Node* node = first; node != nullptr; node = node->next.load()) {
                if (node->hash == hash) node->entry->prefetch();
                if (!node->holds(hash, key) || !wanted(*node->entry)) continue;
                node->note_use();
                return node->entry.get();
            }
        }
        return nullptr;
    }

    /// Whether a response of about this size deserves a place. Until memory is full every one does; then
    /// only one whose key is here already or has been asked about lately.
    bool admits(std::string_view key, std::uint64_t size);

    /// Keeps the entry in its settled form. Replaces an earlier entry of the same key and variant, and drops
    /// the oldest variants past the limit.
    void put(EntryRef entry, std::size_t max_variants = 1, Queue queue = Queue::small);

    using Unwanted = std::function<bool(const Entry&)>;

    /// Drops the entries under this key: all, or those that `unwanted` names.
    void erase(std::string_view key, const Unwanted& unwanted = nullptr);

    /// Drops and returns the unwanted entries in one slice of the table.
    std::vector<EntryRef> erase_in(std::size_t first_bucket, std::size_t buckets, const Unwanted& unwanted);
    std::size_t bucket_count() const { return bucket_mask_ + 1; }

    /// Frees what was waiting for readers. Every write does so too.
    void reclaim();

    Usage usage() const;

private:
    /// Short, so that a node with the heap's own word fits 48 bytes. Keys are compared in full as well.
    using Hash = std::uint32_t;

    struct Node
        : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
        static constexpr std::uint8_t max_uses = 3;

        bool holds(Hash wanted_hash, std::string_view key) const {
            return hash == wanted_hash && entry->key() == key;
        }

        /// It saturates, so a hot entry's node is only ever read.
        void note_use() {
            const std::uint8_t so_far = uses.load(std::memory_order_relaxed);
            if (so_far < max_uses) uses.store(so_far + 1, std::memory_order_relaxed);
        }

        std::atomic<Node*> next = nullptr;
        EntryRef entry;
        Hash hash = 0;
        std::atomic<std::uint8_t> uses = 0;
        Queue queue = Queue::small;
    };

    struct Fifo {
        boost::intrusive::list<Node> nodes;
        std::uint64_t bytes = 0;
    };

    static std::uint64_t cost_of(const Entry& entry);
    Hash hash_of(std::string_view key) const;
    std::atomic<Node*>& bucket(Hash hash) const { return buckets_[hash & bucket_mask_]; }
    Fifo& fifo(Queue queue) { return queue == Queue::small ? small_ : main_; }
    std::uint64_t used() const { return small_.bytes + main_.bytes; }

    template <class Visit>
    void each_node(Hash hash, std::string_view key, Visit visit);
    void enqueue(Node& node, Queue queue);
    void dequeue(Node& node);
    void evict_one();
    void retire(Node& node);
    void free_retired();
    bool has_left_heap();

    const std::uint64_t size_;
    const std::uint64_t seed_;
    const std::uint64_t bucket_mask_;
    const pages::Table<std::atomic<Node*>> buckets_;

    alignas(64) mutable std::mutex mutex_;
    sketch::Doorkeeper asked_;
    sketch::Doorkeeper ghosts_;  ///< Keys that left the small queue unused.
    const std::uint64_t budget_;
    Fifo small_;
    Fifo main_;
    std::uint64_t evictions_ = 0;
    std::uint64_t on_heap_ = 0;
    std::uint64_t most_on_heap_ = 0;  ///< Since the heap was last trimmed.
    GracePeriod grace_;
    std::vector<std::unique_ptr<Node>> retired_;
    std::vector<std::unique_ptr<Node>> in_grace_;
};

}  // namespace levee::store
