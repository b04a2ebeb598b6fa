#include "policy/credentials.hpp"

#include <algorithm>

#include "http/text.hpp"
#include "policy/request_fields.hpp"

namespace levee::policy {
namespace {

bool starts_with_telling_word(std::string_view text) {
    using http::istarts_with;
    switch (http::lower(text.front())) {
        case 'a': return istarts_with(text, "auth");
        case 'j': return istarts_with(text, "jwt");
        case 'k': return istarts_with(text, "key");
        case 's': return istarts_with(text, "session") || istarts_with(text, "secret");
        case 't': return istarts_with(text, "token");
        case 'u': return istarts_with(text, "user");
        default: return false;
    }
}

bool names(const std::vector<std::string>& list, std::string_view name) {
    return std::ranges::any_of(list, [name](std::string_view listed) { return same_field(listed, name); });
}

}  // namespace

bool suggests_credential(std::string_view name) {
    for (; !name.empty(); name.remove_prefix(1)) {
        if (starts_with_telling_word(name)) return true;
    }
    return false;
}

bool is_key_header(std::string_view name, const Rules& rules) {
    return names(rules.key_headers, name);
}

bool is_credential_header(std::string_view name, const Rules& rules) {
    return suggests_credential(name) && !is_key_header(name, rules) &&
           !imatches_any(rules.harmless_headers, name);
}

bool counts_authorization(const Rules& rules) {
    return !is_key_header("authorization", rules) && !names(rules.harmless_headers, "authorization");
}

}  // namespace levee::policy
