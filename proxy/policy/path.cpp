#include "policy/path.hpp"

#include <charconv>
#include <optional>

#include "http/text.hpp"

namespace levee::policy {
namespace {

bool is_slash(char c) {
    return c == '/' || c == '\\';
}

/// The byte that an escape at the start of the text stands for.
std::optional<char> escaped_byte(std::string_view text) {
    if (text.size() < 3 || text.front() != '%') return std::nullopt;
    unsigned char byte = 0;
    const char* const end = text.data() + 3;
    if (std::from_chars(text.data() + 1, end, byte, 16).ptr != end) return std::nullopt;
    return static_cast<char>(byte);
}

/// An encoded percent sign waits with the slashes, or `%252F` would be decoded twice.
bool waits_for_its_segment(char c) {
    return is_slash(c) || c == '%';
}

enum class Slashes : std::uint8_t { keep_encoded, decode, only };

void decode(std::string& text, Slashes slashes) {
    std::size_t kept = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const auto byte = escaped_byte(rest);
        const bool decodes = byte && (slashes == Slashes::decode ||
                                      waits_for_its_segment(*byte) == (slashes == Slashes::only));
        text[kept++] = decodes ? *byte : rest.front();
        rest.remove_prefix(decodes ? 3 : 1);
    }
    text.resize(kept);
}

void tidy_segments(std::string& path) {
    std::size_t kept = 0;
    bool in_parameters = false;
    for (const char c : path) {
        in_parameters = !is_slash(c) && (in_parameters || c == ';');
        const bool doubled = is_slash(c) && kept > 0 && path[kept - 1] == '/';
        if (!in_parameters && !doubled) path[kept++] = is_slash(c) ? '/' : c;
    }
    path.resize(kept);
}

}  // namespace

bool is_plain(std::string_view path) {
    char previous = '\0';
    for (const char c : path) {
        if (c == '%' || c == '\\' || c == ';' || (previous == '/' && (c == '/' || c == '.'))) return false;
        previous = c;
    }
    return true;
}

void read_strictly(std::string& reading, std::string_view path) {
    reading = path;
    decode(reading, Slashes::keep_encoded);
}

void decode_slashes(std::string& segment) {
    decode(segment, Slashes::only);
}

void read_loosely(std::string& reading, std::string_view path) {
    reading = path;
    decode(reading, Slashes::decode);
    decode(reading, Slashes::decode);
    tidy_segments(reading);
}

bool is_ambiguous(std::string_view loose_reading) {
    for (std::string_view rest = loose_reading; !rest.empty();) {
        const std::string_view segment = http::take_until(rest, '/');
        if (segment == "." || segment == "..") return true;
    }
    return loose_reading.contains('\0');
}

}  // namespace levee::policy
