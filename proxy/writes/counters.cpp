#include "writes/counters.hpp"

#include <fmt/core.h>

#include "net/clock.hpp"
#include "store/label.hpp"
#include "writes/delivery.hpp"
#include "writes/scripts.hpp"
#include "writes/way.hpp"

namespace levee::writes {
namespace {

using namespace std::chrono_literals;
using policy::CounterRules;
using redis::Argument;

/// After that, a key that the origin did not know is asked about again.
constexpr Duration unknown_for = 2s;

/// A counter as its route has it, or with the defaults if that is gone.
struct Counter {
    std::string destination;
    CounterRules rules;
    std::size_t origin = 0;
};

redis::Answer ask(Writer& writer, WriteNode& node, const Counter& counter, std::string_view operation,
                  std::initializer_list<Argument> words, const std::vector<std::string>& more = {}) {
    std::vector<Argument> command{
        "EVALSHA", lua::counter.sha,   2, writer.nodes.counters_key, writer.nodes.dead_letters_key,
        operation, counter.destination};
    command.insert(command.end(), words);
    command.insert(command.end(), more.begin(), more.end());
    return writer.connections[node.redis].send(command);
}

struct Flushed {
    Delivery delivery;
    std::vector<std::string>
        totals;  ///< Each key, and then `time total`, or `time -` if the origin left it out.
};

Task<Flushed> post(cache::Worker& worker, const Counter& counter, std::string_view id,
                   const std::vector<Count>& counts) {
    const std::int64_t asked_at = store::microseconds(net::wall_clock());
    std::string request = post_to(counter.destination, worker.pool_for(counter.origin).origin().default_host,
                                  id, "application/json", flush_body(counts));
    Flushed flushed;
    flushed.delivery = co_await deliver(worker, counter.origin, std::move(request));
    const auto totals = flushed.delivery.accepted() ? read_totals(flushed.delivery.body) : std::nullopt;
    for (const Count& count : counts) {
        if (!totals) break;
        const auto total = totals->find(path_in(count.key));
        flushed.totals.push_back(count.key);
        flushed.totals.push_back(
            fmt::format("{} {}", asked_at, total == totals->end() ? "-" : std::to_string(total->second)));
    }
    co_return flushed;
}

bool refuses_the_batch(const Delivery& delivery) {
    return delivery.status == 400 || delivery.status == 404 || delivery.status == 422;
}

bool is_current(std::string_view total) {
    const auto asked_at = Time(Time::duration(http::parse_number(http::take_until(total, ' ')).value_or(0)));
    return total != "-" ? !total.empty() : net::wall_clock() - asked_at < unknown_for;
}

/// As the body of an entry, which is what readers can share.
Task<store::EntryRef> ask_for_total(Writer& writer, const Counter& counter, std::string key) {
    const std::vector<Count> counts{{key, 0}};
    const std::string id = random_id(writer.worker.dice);
    Flushed flushed = co_await post(writer.worker, counter, id, counts);
    if (refuses_the_batch(flushed.delivery))
        flushed.totals = {key, fmt::format("{} -", store::microseconds(net::wall_clock()))};
    if (flushed.totals.empty()) co_return nullptr;
    const std::vector<WriteNode*> shards = writer.shards_of(counter.rules, key);
    if (const auto up = std::ranges::find_if(shards, &WriteNode::takes_writes); up != shards.end()) {
        redis::Answer remembered =
            ask(writer, **up, counter, "remember", {counter.rules.keep_for.count(), counter.rules.max_keys},
                flushed.totals);
        co_await remembered;
    }
    co_return store::Entry::make({}, {.body = flushed.totals.back()});
}

}  // namespace

Task<Reading> read_counter(Writer& writer, const policy::Route& route, std::string key) {
    const CounterRules& rules = *route.writes.counter;
    const Counter counter{destination_of(rules.host, rules.flush_to), rules, route.origin};
    std::vector<redis::Answer> answers;
    for (WriteNode* node : writer.shards_of(rules, key)) {
        if (node->redis.up())
            answers.push_back(ask(writer, *node, counter, "read", {key, rules.keep_for.count()}));
    }
    std::int64_t unflushed = 0;
    std::string latest;
    for (redis::Answer& answer : answers) {
        const redis::Reply shard = co_await answer;
        unflushed += shard[0].number();
        if (shard[1].text() > latest) latest = shard[1].text();
    }
    if (!is_current(latest)) {
        std::string name = counter.destination + key;
        const store::EntryRef asked = co_await writer.worker.cache.parts.run(
            writer.worker.loop, std::move(name), ask_for_total(writer, counter, key));
        if (!asked) co_return Reading{.failed = true};
        latest = asked->body();
    }
    const std::string total = latest.substr(latest.find(' ') + 1);
    // Its first increments may be what makes the origin know it.
    if (total == "-" && unflushed == 0) co_return Reading{};
    co_return Reading{std::atoll(total.c_str()) + unflushed};
}

Task<bool> flush(Writer& writer, WriteNode& node, const Backlog& backlog) {
    cache::Worker& worker = writer.worker;
    const std::optional<Way> way = way_of_counter(worker, backlog);
    if (!way) co_return false;
    Counter counter{backlog.name, {}, way->origin};
    if (way->route != nullptr) counter.rules = *way->route->writes.counter;
    const Duration hold = worker.config->writes.delivery_timeout + 1s;
    redis::Answer taken = ask(writer, node, counter, "take", {random_id(worker.dice), hold.count()});
    const redis::Reply batch = co_await taken;
    if (batch.size() == 0) co_return false;

    const std::string_view id = batch[0].text();
    const std::int64_t attempts = batch[1].number();
    std::vector<Count> counts;
    for (std::size_t at = 0; at < batch[2].size(); at += 2)
        counts.push_back({std::string(batch[2][at].text()), batch[2][at + 1].number()});
    const Flushed flushed = co_await post(worker, counter, id, counts);

    redis::Answer settled = redis::Answer::none();
    const CounterRules& rules = counter.rules;
    if (flushed.delivery.accepted()) {
        settled = ask(writer, node, counter, "commit",
                      {id, rules.every.count(), rules.keep_for.count(), rules.max_keys}, flushed.totals);
    } else if (refuses_the_batch(flushed.delivery)) {
        settled = ask(writer, node, counter, "split",
                      {id, random_id(worker.dice), random_id(worker.dice), flushed.delivery.describe()});
    } else {
        settled =
            ask(writer, node, counter, "retry", {back_off(flushed.delivery, attempts, worker.dice).count()});
    }
    writer.nodes.note_delivery(flushed.delivery.accepted(), flushed.delivery.describe(),
                               writer.nodes.flushes);
    co_await settled;
    co_return true;
}

}  // namespace levee::writes
