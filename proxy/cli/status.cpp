#include "cli/status.hpp"

#include <chrono>
#include <cstdio>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/print.hpp"
#include "cli/ring.hpp"

namespace levee::cli {
namespace {

namespace json = boost::json;

constexpr std::size_t hot_keys_shown = 10;

json::object look_at(const Remote& remote) {
    json::object all = remote.get("/status");
    all["health"] = remote.get("/health");
    all["ring"] = remote.get("/ring");
    all["hot_keys"] = remote.get("/hot-keys").at("keys");
    all["queue"] = remote.get("/queue");
    return all;
}

/// What has happened between two looks, or since the start.
class Interval {
public:
    Interval(const json::value& before, const json::value& after) : before_(before), after_(after) {}

    double rise(std::string_view pointer) const {
        return after_.at_pointer(pointer).to_number<double>() -
               (before_.is_null() ? 0 : before_.at_pointer(pointer).to_number<double>());
    }

    double requests() const {
        double sum = 0;
        for (const auto& outcome : after_.at("requests").as_object())
            sum += rise(fmt::format("/requests/{}", std::string_view(outcome.key())));
        return sum;
    }

    double percent(std::string_view outcome) const {
        return 100 * rise(fmt::format("/requests/{}", outcome)) / std::max(requests(), 1.0);
    }

    double mean_ms(std::string_view waits) const {
        return 1000 * rise(fmt::format("/{}/seconds", waits)) /
               std::max(rise(fmt::format("/{}/count", waits)), 1.0);
    }

private:
    const json::value& before_;
    const json::value& after_;
};

void print_traffic(const json::value& before, const json::value& now, double seconds) {
    const Interval interval(before, now);
    const auto at = [&](std::string_view pointer) { return now.at_pointer(pointer).to_number<double>(); };
    const std::string_view unit = before.is_null() ? "" : "/s";
    double backlog = 0;
    for (const char* kind : {"counters", "queues"}) {
        for (const json::value& one : now.at("queue").at(kind).as_array())
            backlog += one.at("backlog").to_number<double>();
    }
    constexpr auto mebibyte = static_cast<double>(config::MiB);
    print(
        {{"status", now.at_pointer("/health/status")},
         {"requests", fmt::format("{:.0f}{} on {:.0f} open connections", interval.requests() / seconds, unit,
                                  at("/connections"))},
         {"hits", fmt::format("{:.1f}% in memory, {:.1f}% in Redis", interval.percent("memory_hit"),
                              interval.percent("redis_hit"))},
         {"origin",
          fmt::format("{:.0f}{}, answered in {:.1f} ms", interval.rise("/origin_requests") / seconds, unit,
                      interval.mean_ms("origin_waits"))},
         {"memory", fmt::format("{:.0f} entries in {:.0f} of {:.0f} MiB", at("/memory/entries"),
                                at("/memory/bytes") / mebibyte, at("/memory/limit") / mebibyte)},
         {"writes", fmt::format("{:.0f} waiting, {:.0f} dead letters", backlog, at("/queue/dead_letters"))}},
        false);
    for (const json::value& trouble : now.at_pointer("/health/troubles").as_array())
        print({{"trouble", trouble}}, false);
}

void print_all(const json::value& before, const json::value& now, double seconds, bool as_json) {
    if (as_json) return print(now.as_object(), true);
    print_traffic(before, now, seconds);
    if (!now.at_pointer("/ring/nodes").as_array().empty()) {
        fmt::print("\nring: ");
        print_ring(now.at("ring").as_object(), false);
    }
    Table table{{"a second", "copies on", "hot key"}};
    for (const json::value& key : now.at("hot_keys").as_array()) {
        if (table.size() <= hot_keys_shown)
            table.push_back(
                {plain_text(key.at("rate")), plain_text(key.at("nodes")), plain_text(key.at("url"))});
    }
    if (table.size() == 1) return;
    fmt::print("\n");
    print_table(table);
}

}  // namespace

int show_status(const Remote& remote) {
    const json::value now = look_at(remote);
    print_all(nullptr, now, 1, remote.as_json);
    return now.at_pointer("/health/status") == "ok" ? 0 : incomplete;
}

int show_top(const Remote& remote, unsigned times) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point then = Clock::now();
    json::value before = look_at(remote);
    for (unsigned shown = 0; times == 0 || shown < times; ++shown) {
        std::this_thread::sleep_until(then + std::chrono::seconds(1));
        const std::chrono::duration<double> elapsed = Clock::now() - then;
        then = Clock::now();
        json::value now = look_at(remote);
        if (!remote.as_json) fmt::print("{}", ::isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "\n");
        print_all(before, now, elapsed.count(), remote.as_json);
        std::fflush(stdout);
        before = std::move(now);
    }
    return 0;
}

}  // namespace levee::cli
