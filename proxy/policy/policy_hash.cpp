#include <cmath>
#include <ranges>

#include <xxhash.h>

#include "http/text.hpp"
#include "policy/route.hpp"

namespace levee::policy {
namespace {

/// Settings as text in which no two different ones read the same.
class Transcript {
public:
    template <class... Settings>
    void add_all(const Settings&... settings) {
        (add(settings), ...);
    }

    std::uint32_t digest() const {
        return static_cast<std::uint32_t>(XXH3_64bits(text_.data(), text_.size()));
    }

private:
    void add(std::integral auto number) {
        http::append(text_, http::Decimal(static_cast<std::int64_t>(number)), " ");
    }
    void add(Duration duration) { add(duration.count()); }
    void add(const HeaderRules& rules) { add_all(rules.set, rules.remove); }

    template <class First, class Second>
    void add(const std::pair<First, Second>& pair) {
        add_all(pair.first, pair.second);
    }

    void add(const std::ranges::sized_range auto& list) {
        add(list.size());
        for (const auto& member : list) add(member);
    }

    void add(const std::string& text) {
        add(text.size());
        text_ += text;
    }

    std::string text_;
};

}  // namespace

std::uint32_t hash_policy(const Rules& rules) {
    Transcript transcript;
    transcript.add_all(rules.default_ttl, std::llround(rules.ttl_jitter * 1e6), rules.stale_while_revalidate,
                       rules.stale_if_error, rules.ignore_cookies, rules.ignore_query, rules.sort_query,
                       rules.harmless_headers, rules.key_headers, rules.key_cookies, rules.compress,
                       rules.max_object_size, rules.request_headers, rules.response_headers);
    return transcript.digest();
}

}  // namespace levee::policy
