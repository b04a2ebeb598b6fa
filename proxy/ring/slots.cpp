#include "ring/slots.hpp"

#include <string>
#include <vector>

#include <boost/crc.hpp>

namespace levee::ring {
namespace {

/// For each slot, the lowest number whose digits hash to it.
std::vector<std::string> find_tags() {
    std::vector<std::string> tags(slot_count);
    for (std::size_t number = 0, found = 0; found < slot_count; ++number) {
        std::string digits = std::to_string(number);
        boost::crc_xmodem_t crc;
        crc.process_bytes(digits.data(), digits.size());
        std::string& tag = tags[crc.checksum() % slot_count];
        if (!tag.empty()) continue;
        tag = std::move(digits);
        ++found;
    }
    return tags;
}

}  // namespace

std::string_view tag_of_slot(std::size_t slot) {
    static const std::vector<std::string> tags = find_tags();
    return tags[slot];
}

}  // namespace levee::ring
