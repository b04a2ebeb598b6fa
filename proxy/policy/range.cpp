#include "policy/range.hpp"

#include <algorithm>

#include "http/text.hpp"

namespace levee::policy {
namespace {

constexpr Selection whole{};
constexpr Selection unsatisfiable{Selection::Kind::unsatisfiable};

Selection select_suffix(std::uint64_t wanted, std::uint64_t size) {
    if (wanted == 0) return unsatisfiable;
    if (size == 0) return whole;
    const std::uint64_t count = std::min(wanted, size);
    return {Selection::Kind::range, size - count, count};
}

Selection select_between(std::uint64_t first, std::uint64_t last, std::uint64_t size) {
    if (last < first) return whole;
    if (first >= size) return unsatisfiable;
    return {Selection::Kind::range, first, std::min(last, size - 1) - first + 1};
}

}  // namespace

Selection select_range(std::string_view range, std::uint64_t size) {
    if (!http::iequals(http::take_until(range, '='), "bytes") || !range.contains('-')) return whole;
    const std::string_view from = http::trim(http::take_until(range, '-'));
    const auto first = http::parse_number(from);
    const auto last = http::parse_number(range);
    if (from.empty() && last) return select_suffix(*last, size);
    if (first && (last || range.empty())) return select_between(*first, last.value_or(UINT64_MAX), size);
    return whole;
}

void append_content_range(std::string& out, const Selection& selection, std::uint64_t size) {
    using http::append, http::Decimal;
    if (selection.kind != Selection::Kind::range)
        return append(out, "Content-Range: bytes */", Decimal(size), "\r\n");
    append(out, "Content-Range: bytes ", Decimal(selection.first), "-",
           Decimal(selection.first + selection.count - 1), "/", Decimal(size), "\r\n");
}

}  // namespace levee::policy
