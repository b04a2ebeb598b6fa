#include "admin/queue.hpp"

#include <boost/json/value.hpp>

namespace levee::admin {
namespace {

namespace json = boost::json;

json::array describe(const std::vector<writes::Backlog>& backlogs) {
    json::array list;
    for (const writes::Backlog& backlog : backlogs) {
        list.push_back({{"name", printable(http::trim(backlog.name))},
                        {"backlog", backlog.entries},
                        {"bytes", backlog.bytes},
                        {"oldest_seconds", backlog.oldest.count()}});
    }
    return list;
}

json::object describe(const writes::WriteNodes& nodes) {
    const writes::Survey all = nodes.total();
    json::array unreachable;
    for (const writes::WriteNode* node : nodes.all()) {
        if (!node->redis.up()) unreachable.emplace_back(node->redis.config.name);
    }
    return {{"counters", describe(all.counters)},
            {"queues", describe(all.queues)},
            {"dead_letters", all.dead_letters},
            {"nodes_down", std::move(unreachable)}};
}

json::object describe(const std::vector<writes::DeadLetter>& letters) {
    json::array list;
    for (const writes::DeadLetter& letter : letters) {
        list.push_back({{"id", letter.id},
                        {"kind", letter.kind},
                        {"name", printable(letter.name)},
                        {"what", printable(letter.what)},
                        {"writes", letter.writes},
                        {"why", letter.why},
                        {"age_seconds", letter.age.count()}});
    }
    return {{"dead_letters", std::move(list)}};
}

/// No id stands for all. Empty if the body is ill-formed.
std::vector<std::optional<std::string>> ids_in(const json::object& body) {
    if (body.size() != 1) return {};
    if (body.contains("all") && body.at("all") == true) return {std::nullopt};
    if (!body.contains("ids") || !body.at("ids").is_array()) return {};
    std::vector<std::optional<std::string>> ids;
    for (const json::value& id : body.at("ids").get_array()) {
        if (!id.is_string()) return {};
        ids.emplace_back(id.get_string());
    }
    return ids;
}

}  // namespace

Task<Answer> get_queue(Call& call) {
    co_await call.context.courier.survey_all();
    co_return json_answer(describe(call.context.courier.nodes()));
}

Task<Answer> get_dead_letters(Call& call) {
    const std::vector<writes::DeadLetter> letters = co_await call.context.courier.dead_letters();
    co_return json_answer(describe(letters));
}

Task<Answer> settle_dead_letters(Call& call) {
    const bool retries = call.request.path().ends_with("retry");
    const std::string_view verb = retries ? "retry" : "drop";
    const std::vector<std::optional<std::string>> ids = ids_in(call.body);
    if (ids.empty())
        co_return error_answer(400, R"(expected {"ids": ["node/1700000000000-0"]} or {"all": true})");
    std::int64_t settled = 0;
    for (const std::optional<std::string>& id : ids) {
        const std::int64_t count = co_await call.context.courier.settle(verb, id);
        settled += count;
    }
    if (settled == 0 && ids.front()) co_return error_answer(404, "there is no dead letter with such an id");
    json::object report;
    report[retries ? "retried" : "dropped"] = settled;
    co_return json_answer(report);
}

}  // namespace levee::admin
