#include "fleet/purge_table.hpp"

#include <algorithm>
#include <mutex>

#include "fleet/subjects.hpp"

namespace levee::fleet {
namespace {

using Kind = Subject::Kind;

std::uint64_t slot_of(Kind kind, std::uint64_t hash, bool soft) {
    return hash + 0x9e3779b97f4a7c15 * (2 * static_cast<std::uint64_t>(kind) + (soft ? 1 : 0));
}

}  // namespace

/// Every subject that could name the entry.
template <class Visit>
void PurgeTable::each_subject(const store::Entry& entry, Visit visit) const {
    thread_local std::string place;  // Kept for its capacity.
    spell_plainly(place, without_scheme(entry.key()));
    const std::string_view with_host = place;
    for (const std::string_view text :
         {with_host, with_host.substr(std::min(place.find('/'), place.size()))}) {
        RollingHash hash;
        std::size_t hashed = 0;
        const auto hash_up_to = [&](std::size_t end) {
            while (hashed < end) hash.add(text[hashed++]);
            return hash.value();
        };
        for (const auto& [length, _] : prefix_lengths_) {
            if (length > text.size()) break;
            visit(Kind::prefix, hash_up_to(length));
        }
        visit(Kind::url, hash_up_to(text.size()));
    }
    for (std::size_t index = 0; index < entry.tag_count(); ++index) visit(Kind::tag, entry.tag(index));
}

Standing PurgeTable::check(const store::Entry& entry) const {
    const std::shared_lock lock(mutex_);
    const std::uint64_t checked = entry.checked();
    Standing standing;
    if (entry.facts().stamp < highest_.load()) {
        each_subject(entry, [&](Kind kind, std::uint64_t hash) {
            for (const bool soft : {true, false}) {
                const auto found = subjects_.find(slot_of(kind, hash, soft));
                if (found == subjects_.end() || !found->second.stops(entry, checked)) continue;
                const Time when = found->second.when;
                standing.since =
                    standing.kind == Standing::Kind::clear ? when : std::min(standing.since, when);
                standing.kind =
                    std::max(standing.kind, soft ? Standing::Kind::soft_purged : Standing::Kind::purged);
            }
        });
    }
    if (missed_.stops(entry, checked) || lapse_.stops(entry, checked) ||
        (checked != 0 && checked < deaf_until_)) {
        standing.kind = std::max(standing.kind, Standing::Kind::in_doubt);
    }
    if (standing.kind == Standing::Kind::clear) entry.set_checked(version_);
    return standing;
}

std::uint64_t PurgeTable::next_version(Stamp stamp) {
    highest_ = std::max(highest_.load(), stamp);
    return ++version_;
}

void PurgeTable::add(const Record& record, Time now) {
    const std::scoped_lock lock(mutex_);
    if (!ids_.insert(record.id).second) return;
    const std::uint64_t version = next_version(record.stamp);
    for (const Subject& subject : record.subjects) {
        Latest& latest = subjects_[slot_of(subject.kind, subject.hash, record.soft)];
        latest = {{std::max(latest.stamp, record.stamp), version}, now};
        if (subject.kind == Kind::prefix) ++prefix_lengths_[subject.length];
    }
    records_.push_back({record, version});
    size_ += record.subjects.size();
    while (size_ > max_subjects_) drop_oldest();
}

void PurgeTable::drop_oldest() {
    const Kept& oldest = records_.front();
    missed_ = {std::max(missed_.stamp, oldest.stamp), std::max(missed_.version, oldest.version)};
    for (const Subject& subject : oldest.subjects) {
        const auto found = subjects_.find(slot_of(subject.kind, subject.hash, oldest.soft));
        if (found != subjects_.end() && found->second.version == oldest.version) subjects_.erase(found);
        if (subject.kind == Kind::prefix && --prefix_lengths_[subject.length] == 0)
            prefix_lengths_.erase(subject.length);
    }
    size_ -= oldest.subjects.size();
    ids_.erase(oldest.id);
    records_.pop_front();
}

void PurgeTable::raise_stamp(Stamp stamp) {
    // Hits read this cache line, so it is written only for a change.
    if (stamp > stamp_.load()) stamp_ = stamp;
}

void PurgeTable::doubt(Stamp up_to) {
    const std::scoped_lock lock(mutex_);
    missed_ = {std::max(missed_.stamp, up_to), next_version(up_to)};
}

void PurgeTable::doubt_lapse(Stamp up_to) {
    const std::scoped_lock lock(mutex_);
    lapse_ = {up_to, next_version(up_to)};
}

void PurgeTable::narrow_lapse(Stamp up_to) {
    const std::scoped_lock lock(mutex_);
    lapse_.stamp = std::min(lapse_.stamp, up_to);
}

void PurgeTable::doubt_memory() {
    const std::scoped_lock lock(mutex_);
    deaf_until_ = next_version({});
}

std::size_t PurgeTable::size() const {
    const std::shared_lock lock(mutex_);
    return size_;
}

}  // namespace levee::fleet
