#include "fleet/record.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "http/text.hpp"
#include "http/url.hpp"
#include "policy/path.hpp"
#include "store/entry.hpp"

namespace levee::fleet {
namespace {

struct Header {
    std::uint64_t checksum;  ///< Of everything after it.
    std::uint64_t id;
    Stamp stamp;
    std::uint64_t soft;
};

template <class T>
std::string_view bytes_of(std::span<const T> values) {
    return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

Subject of_place(Subject::Kind kind, std::string_view place) {
    std::string plain;
    spell_plainly(plain, place);
    RollingHash hash;
    for (const char byte : plain) hash.add(byte);
    return {hash.value(), kind == Subject::Kind::prefix ? static_cast<std::uint32_t>(plain.size()) : 0, kind};
}

}  // namespace

std::string_view without_default_ports(std::string_view host) {
    return http::without_default_port(http::without_default_port(host, "http"), "https");
}

void spell_plainly(std::string& plain, std::string_view place) {
    policy::read_strictly(plain, place);
    const std::string_view host = http::before(plain, '/');
    const std::size_t kept = without_default_ports(host).size();
    plain.erase(kept, host.size() - kept);
}

Subject Subject::url(std::string_view place) {
    return of_place(Kind::url, place);
}

Subject Subject::prefix(std::string_view place) {
    return of_place(Kind::prefix, place);
}

Subject Subject::tag(std::string_view tag) {
    return {store::checksum_of(tag), 0, Kind::tag};
}

std::string Record::encode() const {
    const Header header{0, id, stamp, soft ? 1U : 0U};
    std::string bytes(bytes_of(std::span(&header, 1)));
    bytes += bytes_of(std::span(subjects));
    const std::uint64_t checksum = store::checksum_of(std::string_view(bytes).substr(sizeof checksum));
    std::memcpy(bytes.data(), &checksum, sizeof checksum);
    return bytes;
}

std::optional<Record> Record::decode(std::string_view bytes) {
    Header header{};
    if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header ||
        header.checksum != store::checksum_of(bytes.substr(sizeof header.checksum))) {
        return std::nullopt;
    }
    bytes.remove_prefix(sizeof header);
    Record record{header.id, header.stamp, header.soft != 0,
                  std::vector<Subject>(bytes.size() / sizeof(Subject))};
    bytes.copy(reinterpret_cast<char*>(record.subjects.data()), record.subjects.size() * sizeof(Subject));
    return record;
}

std::string pack_tags(const std::vector<std::string_view>& tags) {
    std::vector<std::uint64_t> hashes;
    hashes.reserve(tags.size());
    for (const std::string_view tag : tags) hashes.push_back(Subject::tag(tag).hash);
    std::ranges::sort(hashes);
    hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
    return std::string(bytes_of(std::span<const std::uint64_t>(hashes)));
}

}  // namespace levee::fleet
