/// An entry comes back from its bytes as it was made, and from no other bytes.

#include <cstring>
#include <string>

#include "fuzz.hpp"
#include "store/entry.hpp"
#include "store/label.hpp"

namespace levee::fuzz {
namespace {

using store::Entry;

/// With the checksum made right, so that the checks behind it are reached.
void check_resealed(std::string bytes) {
    std::uint64_t checksum = 0;
    if (bytes.size() < sizeof checksum) return;
    checksum = store::checksum_of(std::string_view(bytes).substr(sizeof checksum));
    std::memcpy(bytes.data(), &checksum, sizeof checksum);
    const store::EntryRef entry = Entry::decode(bytes);
    if (!entry) return;

    HOLDS(entry->bytes() == bytes);
    std::string sections;
    std::string scratch;
    for (const std::string_view section :
         {entry->key(), entry->vary(), entry->variant(), entry->shown(scratch), entry->hidden(),
          entry->tags(), entry->body()}) {
        sections += section;
    }
    HOLDS(bytes.ends_with(sections));
    for (std::size_t index = 0; index < entry->tag_count(); ++index) entry->tag(index);
}

bool has(const Entry& entry, const store::Contents& contents) {
    std::string scratch;
    return entry.key() == contents.key && entry.vary() == contents.vary &&
           entry.variant() == contents.variant && entry.shown(scratch) == contents.shown &&
           entry.hidden() == contents.hidden && entry.tags() == contents.tags &&
           entry.body() == contents.body;
}

void check_label(const Entry& entry, std::uint64_t run) {
    const std::string text = store::Label::of(entry, run);
    const store::Label label(text);
    HOLDS(label.run == run);
    HOLDS(static_cast<std::int64_t>(label.requested) == store::microseconds(entry.facts().requested));
    const store::EntryRef outline = label.outline();
    HOLDS(entry.is_part() ? !outline : outline->key() == entry.key() && outline->tags() == entry.tags());
}

void check(std::string_view input) {
    const store::Label foreign(input);
    if (const store::EntryRef outline = foreign.outline()) HOLDS(input.ends_with(outline->bytes()));
    check_resealed(std::string(input));

    const std::string_view damage = take_line(input);
    store::Contents contents{.key = take_line(input),
                             .vary = take_line(input),
                             .variant = take_line(input),
                             .hidden = take_line(input),
                             .tags = take_line(input),
                             .body = take_line(input)};
    contents.shown = input;
    const std::uint64_t number = store::checksum_of(damage);
    const store::EntryRef made = Entry::make({.requested = Time(Time::duration(number)),
                                              .body_size = contents.body.size(),
                                              .status = static_cast<std::uint16_t>(number % 2 * 200)},
                                             contents);
    const store::EntryRef read = Entry::decode(made->bytes());
    HOLDS(read && has(*read, contents) && has(*read->settled(), contents));
    HOLDS(read->facts().requested == made->facts().requested);
    check_label(*read, number);

    // Pairs of a place and the bits to flip there.
    std::string bytes(made->bytes());
    for (std::size_t at = 0; at + 1 < damage.size(); at += 2)
        bytes[static_cast<unsigned char>(damage[at]) % bytes.size()] ^= damage[at + 1];
    HOLDS(bytes == made->bytes() || !Entry::decode(bytes));
    HOLDS(!Entry::decode(made->bytes().substr(0, number % bytes.size())));
    check_resealed(bytes);
}

}  // namespace
}  // namespace levee::fuzz

FUZZ(levee::fuzz::check)
