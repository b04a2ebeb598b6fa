#pragma once

#include <string>
#include <string_view>

/// The ways in which backends read a path. Routes must hold under all of them.
namespace levee::policy {

/// Whether every backend reads the path as it is written, which spares nearly all requests the rest.
bool is_plain(std::string_view path);

/// Percent-decoded, but for encoded slashes and backslashes, which stay within their segment.
void read_strictly(std::string& reading, std::string_view path);

/// Decodes the rest, in one segment of that.
void decode_slashes(std::string& segment);

/// As the most forgiving backend would: decoded twice over, backslashes as slashes, doubled slashes merged,
/// `;parameters` dropped.
void read_loosely(std::string& reading, std::string_view path);

/// Whether a loose reading has dot segments, or a NUL at which a backend may cut it off.
bool is_ambiguous(std::string_view loose_reading);

}  // namespace levee::policy
