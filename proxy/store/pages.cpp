#include "store/pages.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <new>

#include <boost/align/align_up.hpp>
#include <sys/mman.h>
#include <unistd.h>

namespace levee::store::pages {
namespace {

using boost::alignment::align_up;

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t region_size = 16 * huge_page;

/// Each may be a mapping of its own, and Linux allows a process 65,530 of those.
constexpr int max_regions = 16384;
std::atomic<int> regions = 0;

/// Blocks are cut from a region one after another. This is on its first page, and it is unmapped with its
/// last block.
class Region {
public:
    static Region* map() {
        if (regions >= max_regions) return nullptr;
        void* mapped = ::mmap(nullptr, 2 * region_size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED) return nullptr;
        char* const start = static_cast<char*>(align_up(mapped, region_size));
        const auto before = static_cast<std::size_t>(start - static_cast<char*>(mapped));
        if (before > 0) ::munmap(mapped, before);
        ::munmap(start + region_size, region_size - before);
        ++regions;
        populate(start);
        return new (start) Region;
    }

    static Region& of(void* block) {
        return *reinterpret_cast<Region*>(static_cast<char*>(block) -
                                          reinterpret_cast<std::uintptr_t>(block) % region_size);
    }

    void* cut(std::size_t size) {
        if (size > region_size - used_) return nullptr;
        for (std::size_t next = align_up(used_, huge_page); next < used_ + size; next += huge_page)
            populate(at(next));
        ++users_;
        used_ += size;
        return at(used_ - size);
    }

    /// No more is cut from it.
    void close() { release(at(used_), region_size - used_); }

    void release(void* block, std::size_t size) {
        ::madvise(block, size, MADV_DONTNEED);
        if (--users_ > 0) return;
        ::munmap(this, region_size);
        --regions;
    }

private:
    /// Huge pages are lent a quarter faster. They are asked for only this once, or the kernel would later
    /// fill the holes that freed blocks leave.
    static void populate(char* start) {
        ::madvise(start, huge_page, MADV_HUGEPAGE);
        *static_cast<volatile char*>(start) = 0;
        ::madvise(start, huge_page, MADV_NOHUGEPAGE);
    }

    char* at(std::size_t offset) { return reinterpret_cast<char*>(this) + offset; }

    std::atomic<int> users_ = 1;  ///< Its blocks, and one more until it is closed.
    std::size_t used_ = footprint(sizeof(Region));
};

}  // namespace

std::size_t footprint(std::size_t size) {
    return align_up(size, static_cast<std::size_t>(::getpagesize()));
}

void* take(std::size_t size) {
    static std::mutex mutex;
    static Region* open = nullptr;
    if (size > region_size / 2) return nullptr;
    const std::scoped_lock lock(mutex);
    if (open != nullptr) {
        if (void* block = open->cut(footprint(size))) return block;
        open->close();
    }
    open = Region::map();
    return open != nullptr ? open->cut(footprint(size)) : nullptr;
}

void* allocate_table(std::size_t size) {
    void* table =
        size < huge_page ? std::malloc(size) : std::aligned_alloc(huge_page, align_up(size, huge_page));
    if (table == nullptr) throw std::bad_alloc();
    if (size >= huge_page) ::madvise(table, size, MADV_HUGEPAGE);
    return table;
}

void give_back(void* block, std::size_t size) {
    Region::of(block).release(block, footprint(size));
}

}  // namespace levee::store::pages
