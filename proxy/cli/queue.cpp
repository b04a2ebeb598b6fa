#include "cli/queue.hpp"

#include <fmt/core.h>

#include "cli/print.hpp"

namespace levee::cli {
namespace {

namespace json = boost::json;

void add_rows(Table& table, const json::value& list, std::initializer_list<std::string_view> members,
              const std::string& first = "") {
    for (const json::value& item : list.as_array()) {
        std::vector<std::string>& row = table.emplace_back();
        if (!first.empty()) row.push_back(first);
        for (const std::string_view member : members) row.push_back(plain_text(item.at(member)));
    }
}

}  // namespace

int show_backlog(const Remote& remote) {
    const json::object backlog = remote.get("/queue");
    if (remote.as_json) {
        print(backlog, true);
        return 0;
    }
    Table table{{"kind", "name", "backlog", "bytes", "oldest (s)"}};
    add_rows(table, backlog.at("counters"), {"name", "backlog", "bytes", "oldest_seconds"}, "counter");
    add_rows(table, backlog.at("queues"), {"name", "backlog", "bytes", "oldest_seconds"}, "queue");
    print_table(table);
    fmt::print("\n");
    print({{"dead letters", backlog.at("dead_letters")}, {"nodes down", backlog.at("nodes_down")}}, false);
    return 0;
}

int show_dead_letters(const Remote& remote) {
    const json::object letters = remote.get("/queue/dead");
    if (remote.as_json) {
        print(letters, true);
        return 0;
    }
    Table table{{"id", "kind", "what", "writes", "age (s)", "why"}};
    add_rows(table, letters.at("dead_letters"), {"id", "kind", "what", "writes", "age_seconds", "why"});
    print_table(table);
    return 0;
}

}  // namespace levee::cli
