#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/stamp.hpp"

namespace levee::fleet {

using store::Stamp;

/// One thing that a purge names, as a hash: two that collide only purge each other's entries.
struct Subject {
    enum class Kind : std::uint32_t { url, prefix, tag };

    std::uint64_t hash = 0;
    std::uint32_t length = 0;  ///< Of a prefix.
    Kind kind = Kind::url;

    /// A place is a host and a target, or a target alone for every host.
    static Subject url(std::string_view place);
    static Subject prefix(std::string_view place);
    static Subject tag(std::string_view tag);
    static Subject everything() { return prefix(""); }

    auto operator<=>(const Subject&) const = default;
};

/// The hash of a place, a byte at a time, so that one pass gives those of all its prefixes.
class RollingHash {
public:
    void add(char byte) { value_ = (value_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3; }
    std::uint64_t value() const { return value_; }

private:
    std::uint64_t value_ = 0xcbf29ce484222325;  // FNV-1a.
};

/// A purge is for every scheme, so neither default port is part of a host.
std::string_view without_default_ports(std::string_view host);

/// Replaces `plain` with the place, without escapes or a default port, so that a purge finds it however it is
/// spelt.
void spell_plainly(std::string& plain, std::string_view place);

/// One purge. It kills every entry that a subject matches and whose stamp is lower.
struct Record {
    std::uint64_t id = 0;  ///< It comes once from each node.
    Stamp stamp{};
    bool soft = false;
    std::vector<Subject> subjects;

    std::string encode() const;
    static std::optional<Record> decode(std::string_view bytes);
};

/// The hashes of tags, as an entry keeps them.
std::string pack_tags(const std::vector<std::string_view>& tags);

}  // namespace levee::fleet
