#include "writes/courier.hpp"

#include <fmt/core.h>

#include "net/log.hpp"
#include "writes/counters.hpp"
#include "writes/durability.hpp"
#include "writes/roll.hpp"
#include "writes/scripts.hpp"
#include "writes/way.hpp"

namespace levee::writes {
namespace {

using namespace std::chrono_literals;

constexpr Duration check_every = 1s;
constexpr Duration idle_pause = 100ms;
constexpr Duration busy_pause = 20ms;
constexpr std::size_t letters_listed = 100;

/// The other proxies may go on writing to a removed node until they have reloaded too.
constexpr Duration drained_after = 10s;

std::vector<Backlog> backlogs_in(redis::Value list) {
    std::vector<Backlog> backlogs;
    for (std::size_t index = 0; index < list.size(); ++index) {
        const redis::Value one = list[index];
        backlogs.push_back({std::string(one[0].text()), std::string(one[1].text()),
                            static_cast<std::uint64_t>(one[2].number()),
                            static_cast<std::uint64_t>(one[3].number()),
                            std::chrono::seconds(one[4].number()), std::string(one[5].text())});
    }
    return backlogs;
}

void note_stranded(const cache::Worker& worker, WriteNode& node) {
    const Backlog* stranded = nullptr;
    for (const Backlog& counter : node.survey.counters) {
        if (!way_of_counter(worker, counter)) stranded = &counter;
    }
    for (const Backlog& queue : node.survey.queues) {
        if (queue.entries > 0 && !way_of_queue(worker, queue)) stranded = &queue;
    }
    if (stranded == nullptr) return node.routed.recover();
    node.routed.fail(fmt::format("those of {} wait for their route, or for an origin with the server {}",
                                 http::trim(stranded->name), http::before(stranded->origin_note, '\n')));
}

}  // namespace

Courier::Courier(cache::Worker& worker, WriteNodes& nodes)
    : writer_(worker, nodes), monitors_(worker.loop, {}) {
    follow_nodes();
}

void Courier::follow_nodes() {
    for (WriteNode* node : nodes().all()) {
        const auto [watch, added] = watches_.try_emplace(node);
        if (added) writer_.worker.loop.spawn(look_after(*node, watch->second));
    }
    watch_nodes();
}

void Courier::watch_nodes() {
    std::vector<redis::Node*> servers;
    for (WriteNode* node : nodes().all()) servers.push_back(&node->redis);
    monitors_.watch(servers);
}

bool Courier::settled() const {
    return std::ranges::all_of(watches_, [](const auto& pair) {
        return pair.first->redis.probed && (pair.second.tried || !pair.first->redis.up());
    });
}

template <class... Words>
redis::Answer Courier::ask(WriteNode& node, const Words&... words) {
    if (!node.redis.up()) return redis::Answer::none();
    return writer_.connections[node.redis].run(lua::backlog, 3, nodes().counters_key, nodes().queues_key,
                                               nodes().dead_letters_key, words...);
}

Task<> Courier::look_after(WriteNode& node, Watch& watch) {
    net::Loop& loop = writer_.worker.loop;
    Duration checked = -check_every;
    Duration needed = loop.uptime();
    for (bool busy = false;; co_await loop.sleep(busy || !watch.tried ? busy_pause : idle_pause)) {
        busy = false;
        if (!node.redis.up()) {
            needed = loop.uptime();
            continue;
        }
        if (loop.uptime() - checked >= check_every || (node.durable.good() && !node.is_checked())) {
            checked = loop.uptime();
            co_await check(node, watch);
            if (!node.draining) {
                if (co_await call_roll(writer_, node)) follow_nodes();
            }
        }
        // Even a node that takes no more writes gives up those that it has.
        const bool surveyed = co_await survey(node);
        const Survey found = node.survey;
        note_stranded(writer_.worker, node);
        for (const Backlog& counter : found.counters) {
            if (watch.flushing.insert(counter.name).second) loop.spawn(keep_flushing(node, watch, counter));
        }
        for (const Backlog& queue : found.queues) {
            if (queue.entries == 0) continue;
            busy = true;
            co_await watch.consumers.try_emplace(queue.name, writer_, node).first->second.take(queue);
        }

        if (!node.draining || !surveyed || !found.is_empty()) needed = loop.uptime();
        if (loop.uptime() - needed >= drained_after && !std::exchange(node.retired, true)) {
            log::info(fmt::format("write node {} is drained", node.redis.config.name));
            strike_off_roll(writer_, node);
            watch_nodes();
        }
    }
}

Task<> Courier::keep_flushing(WriteNode& node, Watch& watch, Backlog counter) {
    bool flushed = true;
    while (flushed && node.redis.up()) flushed = co_await flush(writer_, node, counter);
    watch.flushing.erase(counter.name);
}

Task<> Courier::check(WriteNode& node, Watch& watch) {
    redis::Connection& connection = writer_.connections[node.redis];
    const redis::Reply info = co_await connection.send("INFO", "default");
    const std::uint64_t run = node.redis.run;
    redis::Reply settings;
    if (info.ok() && watch.unreadable_run != run)
        settings = co_await connection.send("CONFIG", "GET", "appendfsync", "no-appendfsync-on-rewrite");
    watch.tried = true;
    if (settings.is_error()) {
        watch.unreadable_run = run;
        node.redis.obedient.recover();
    }
    if (!info.ok() || run != node.redis.run || (!settings.ok() && watch.unreadable_run != run)) co_return;

    std::optional<std::string_view> appendfsync;
    if (nodes().settings.syncs_always) appendfsync = "always";
    bool lapses_in_rewrites = false;
    for (std::size_t at = 0; at < settings.size(); at += 2) {
        if (settings[at].text() == "appendfsync") appendfsync = settings[at + 1].text();
        if (settings[at].text() == "no-appendfsync-on-rewrite")
            lapses_in_rewrites = settings[at + 1].text() == "yes";
    }
    std::string risk = find_risk(info.text(), appendfsync);
    if (risk.empty() && lapses_in_rewrites)
        risk = "it does not sync while it rewrites its log: set no-appendfsync-on-rewrite no";
    // A log that has just been turned on holds nothing until its first rewrite ends.
    if (risk.empty() && !node.durable.good() && is_rewriting(info.text()))
        risk = "it is still writing its log";
    node.checked_run = risk.empty() ? run : 0;
    if (risk.empty()) {
        node.durable.recover();
    } else {
        node.durable.fail(risk);
    }
}

Task<bool> Courier::survey(WriteNode& node) {
    redis::Answer answer = ask(node, "survey");
    const redis::Reply found = co_await answer;
    if (found.ok())
        node.survey = {backlogs_in(found[0]), backlogs_in(found[1]),
                       static_cast<std::uint64_t>(found[2].number())};
    co_return found.ok();
}

Task<> Courier::survey_all() {
    const std::vector<WriteNode*> all = nodes().all();
    for (WriteNode* node : all) co_await survey(*node);
}

Task<std::vector<DeadLetter>> Courier::dead_letters() {
    std::vector<DeadLetter> letters;
    const std::vector<WriteNode*> all = nodes().all();
    for (WriteNode* node : all) {
        redis::Answer answer = ask(*node, "list", letters_listed);
        const redis::Reply listed = co_await answer;
        for (std::size_t index = 0; index < listed.size(); ++index) {
            const auto text = [&](std::size_t field) { return std::string(listed[index][field].text()); };
            letters.push_back({node->redis.config.name + '/' + text(0), text(1),
                               std::string(http::trim(text(2))), text(3),
                               text(1) == "counter" ? path_in(text(4)) : text(4), listed[index][5].number(),
                               std::chrono::seconds(listed[index][6].number())});
        }
    }
    co_return letters;
}

Task<std::int64_t> Courier::settle(std::string_view verb, std::optional<std::string> id) {
    std::int64_t settled = 0;
    const std::vector<WriteNode*> all = nodes().all();
    for (WriteNode* node : all) {
        const std::string prefix = node->redis.config.name + '/';
        const std::string entry = id && id->starts_with(prefix) ? id->substr(prefix.size()) : "";
        if (id && (std::ranges::count(entry, '-') != 1 || !http::parse_number(http::before(entry, '-')) ||
                   !http::parse_number(entry.substr(entry.find('-') + 1))))
            continue;
        // A letter that is retried may come straight back, so this stops at as many as there were.
        co_await survey(*node);
        auto left = static_cast<std::int64_t>(node->survey.dead_letters);
        for (std::int64_t count = 1; count > 0 && left > 0; left -= count) {
            const redis::Reply reply =
                co_await ask(*node, "settle", verb, id ? entry : "-", id ? entry : "+");
            count = reply.number();
            settled += count;
        }
    }
    co_return settled;
}

}  // namespace levee::writes
