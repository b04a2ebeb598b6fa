#include "cli/ring.hpp"

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "cli/print.hpp"

namespace levee::cli {
namespace {

namespace json = boost::json;

constexpr std::chrono::milliseconds look_every{250};

std::string_view text_of(const json::value& value) {
    return value.as_string();
}

double percent(const json::value& share) {
    return 100 * share.to_number<double>();
}

std::string describe_progress(const json::value& progress) {
    return fmt::format("{} keys compared, {} copied", progress.at("keys_compared").to_number<std::uint64_t>(),
                       progress.at("keys_copied").to_number<std::uint64_t>());
}

std::string describe_state(const json::object& ring) {
    std::string line = fmt::format("version {}, {}", ring.at("version").to_number<std::uint64_t>(),
                                   text_of(ring.at("state")));
    if (const json::value* change = ring.if_contains("change")) {
        line += fmt::format(": {}; {}", text_of(change->at("doing")), describe_progress(*change));
        if (ring.at("state") == "switching")
            line += fmt::format("; {:.1f}% of reads fall back", percent(change->at("fallback_share")));
    } else if (!text_of(ring.at("last_change")).empty()) {
        line += fmt::format("; the last change {}", text_of(ring.at("last_change")));
    }
    return line;
}

/// Shows each new line of progress on standard error, until there is none. Returns the ring as it is then.
json::object follow(const Remote& remote, std::string (*progress)(const json::object& ring)) {
    for (std::string shown;; std::this_thread::sleep_for(look_every)) {
        json::object ring = remote.get("/ring");
        const std::string line = progress(ring);
        if (line.empty()) return ring;
        if (std::exchange(shown, line) != line) fmt::print(stderr, "{}\n", line);
    }
}

/// The members, as PUT /ring takes them.
json::array members_of(const json::object& ring) {
    json::array nodes;
    for (const json::value& node : ring.at("nodes").as_array()) {
        // A lone word before the @ would be read as a password.
        std::string url(text_of(node.at("url")));
        if (const std::size_t at = url.find('@'); at != std::string::npos) url.insert(at, ":");
        nodes.push_back({{"name", node.at("name")}, {"url", url}, {"weight", node.at("weight")}});
    }
    return nodes;
}

json::array::iterator find_member(json::array& nodes, std::string_view name) {
    auto* const found = std::ranges::find_if(nodes, [&](const json::value& node) {
        return text_of(node.at("name")) == name || text_of(node.at("url")) == name;
    });
    if (found == nodes.end())
        throw std::runtime_error(fmt::format("the ring has no node named {}; levee ring lists them", name));
    return found;
}

template <class Edit>
int change_ring(const Remote& remote, const RingChange& change, Edit edit) {
    const json::object ring = remote.get("/ring");
    json::array nodes = members_of(ring);
    edit(nodes);
    const json::object answer =
        remote
            .ask("PUT", "/ring",
                 {{"nodes", nodes}, {"version", ring.at("version")}, {"dry_run", change.dry_run}})
            .body;
    if (change.dry_run && !remote.as_json) {
        fmt::print("{:.1f}% of the keys would move\n", percent(answer.at("moved_share")));
    } else if (change.dry_run || change.no_wait) {
        print(answer, remote.as_json);
    } else {
        const json::object after = follow(remote, [](const json::object& now) {
            return now.at("state") == "active" ? "" : describe_state(now);
        });
        print_ring(after, remote.as_json);
        return after.at("last_change") == "completed" ? 0 : incomplete;
    }
    return 0;
}

}  // namespace

void print_ring(const json::object& ring, bool as_json) {
    if (as_json) return print(ring, true);
    fmt::print("{}\n\n", describe_state(ring));
    Table table{{"node", "url", "weight", "keys", "requests", "state"}};
    for (const json::value& node : ring.at("nodes").as_array()) {
        const json::value* role = node.as_object().if_contains("role");
        table.push_back({std::string(text_of(node.at("name"))), std::string(text_of(node.at("url"))),
                         std::to_string(node.at("weight").to_number<unsigned>()),
                         fmt::format("{:.1f}%", percent(node.at("key_share"))),
                         fmt::format("{:.1f}%", percent(node.at("request_share"))),
                         fmt::format("{}{}", node.at("up") == true ? "up" : "down",
                                     role != nullptr ? fmt::format(", {}", text_of(*role)) : "")});
    }
    print_table(table);
}

int show_ring(const Remote& remote) {
    print_ring(remote.get("/ring"), remote.as_json);
    return 0;
}

int add_node(const Remote& remote, const RingChange& change) {
    return change_ring(remote, change, [&](json::array& nodes) {
        json::object node{{"url", change.node}, {"weight", change.weight.value_or(1)}};
        if (change.name) node["name"] = *change.name;
        nodes.push_back(std::move(node));
    });
}

int remove_node(const Remote& remote, const RingChange& change) {
    return change_ring(remote, change,
                       [&](json::array& nodes) { nodes.erase(find_member(nodes, change.node)); });
}

int weigh_node(const Remote& remote, const RingChange& change) {
    return change_ring(remote, change, [&](json::array& nodes) {
        find_member(nodes, change.node)->at("weight") = change.weight.value_or(1);
    });
}

int roll_back_ring(const Remote& remote) {
    remote.ask("POST", "/ring/rollback");
    return show_ring(remote);
}

int repair(const Remote& remote, bool no_wait) {
    json::object result = remote.ask("POST", "/repair").body;
    if (!no_wait) {
        const auto progress = [](const json::object& ring) {
            return ring.at("repair").at("running") == true ? describe_progress(ring.at("repair")) : "";
        };
        result = follow(remote, progress).at("repair").as_object();
    }
    print(result, remote.as_json);
    return no_wait || text_of(result.at("error")).empty() ? 0 : incomplete;
}

}  // namespace levee::cli
