#include "admin/purge.hpp"

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "cache/purge.hpp"

namespace levee::admin {
namespace {

namespace json = boost::json;

std::string_view read(const json::value& value, std::vector<std::string>& list) {
    constexpr std::string_view expected = "a list of strings";
    if (!value.is_array()) return expected;
    for (const json::value& item : value.get_array()) {
        if (!item.is_string()) return expected;
        list.emplace_back(item.get_string());
    }
    return {};
}

std::string_view read(const json::value& value, bool& flag) {
    flag = value.is_bool() && value.get_bool();
    return value.is_bool() ? "" : "true or false";
}

/// Returns what was expected, if it is something else.
std::string_view read_member(std::string_view name, const json::value& value, policy::PurgeOrder& order) {
    if (name == "urls") return read(value, order.urls);
    if (name == "prefixes") return read(value, order.prefixes);
    if (name == "tags") return read(value, order.tags);
    if (name == "all") return read(value, order.all);
    if (name == "soft") return read(value, order.soft);
    return "urls, prefixes, tags, all or soft";
}

}  // namespace

Task<Answer> purge(Call& call) {
    policy::PurgeOrder order;
    for (const auto& member : call.body) {
        const std::string_view expected = read_member(member.key(), member.value(), order);
        if (!expected.empty())
            co_return error_answer(400, fmt::format("{}: expected {}", printable(member.key()), expected));
    }
    const cache::Purged purged = co_await cache::purge(call.context.worker, order);
    if (!purged.refusal.empty()) co_return error_answer(400, printable(purged.refusal));
    co_return json_answer({{"complete", purged.complete}}, purged.complete ? 200 : 202);
}

}  // namespace levee::admin
