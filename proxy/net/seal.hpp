#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace levee::net {

/// AES-256 key wrap with padding (RFC 5649) under the secret's SHA-256. The same text seals to the same box.
std::string seal(std::string_view text, std::string_view secret);

/// Nothing if the box is damaged, or was sealed with another secret.
std::optional<std::string> unseal(std::string_view box, std::string_view secret);

}  // namespace levee::net
