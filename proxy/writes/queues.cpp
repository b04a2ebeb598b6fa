#include "writes/queues.hpp"

#include <fmt/core.h>

#include "cache/invalidation.hpp"
#include "policy/key.hpp"
#include "writes/delivery.hpp"
#include "writes/scripts.hpp"
#include "writes/way.hpp"

namespace levee::writes {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_under_way = 64;

/// What a failed delivery says about its request, and about the origin.
enum class Blame : std::uint8_t { request, perhaps_request, chance, origin };

Blame blame_for(const Delivery& delivery) {
    const int status = delivery.status;
    if (delivery.retry_after || status == 429 || status == 503 ||
        delivery.failure == origin::Failure::origin_unreachable ||
        delivery.failure == origin::Failure::origin_busy) {
        return Blame::origin;
    }
    if (status == 0 || status == 408 || status == 425 || status == 502 || status == 504) return Blame::chance;
    // A 409 is also how an origin says that the first attempt is still running.
    return status >= 500 || status == 409 ? Blame::perhaps_request : Blame::request;
}

}  // namespace

template <class... Words>
redis::Answer Consumer::ask(const Queue& queue, std::string_view operation, const Words&... words) {
    const Duration hold = writer_.worker.config->writes.delivery_timeout + 2s;
    return writer_.connections[node_.redis].run(lua::queue, 2, writer_.nodes.queues_key,
                                                writer_.nodes.dead_letters_key, operation, queue.name,
                                                hold.count(), words...);
}

Task<> Consumer::take(Backlog backlog) {
    const std::optional<Way> way = way_of_queue(writer_.worker, backlog);
    if (!way || under_way_ >= most_under_way) co_return;
    Queue queue{std::move(backlog.name), std::move(backlog.destination), {}, way->origin};
    if (way->route != nullptr) {
        queue.rules = *way->route->writes.queue;
        queue.destination = destination_of(queue.rules.host, queue.rules.batch_to);
    }

    const auto has_backlog = [&](const WriteNode* node) {
        return node->redis.up() && std::ranges::any_of(node->survey.queues, [&](const Backlog& one) {
                   return one.name == queue.name && one.entries > 0;
               });
    };
    const auto nodes = static_cast<double>(
        std::max<std::ptrdiff_t>(std::ranges::count_if(writer_.nodes.all(), has_backlog), 1));
    const std::size_t batch_size = queue.is_batched() ? queue.rules.batch_size : 1;
    redis::Answer answer = ask(queue, "take", fmt::format("{}", 1000 * nodes / queue.rules.rate),
                               queue.is_batched() ? 1 : most_under_way - under_way_, batch_size,
                               queue.is_batched() ? random_id(writer_.worker.dice) : "");
    const redis::Reply taken = co_await answer;

    std::vector<Taken> events;
    for (std::size_t index = 0; index < taken.size(); ++index) {
        const redis::Value entry = taken[index];
        events.push_back(
            {{std::string(entry[2].text()), std::string(entry[3].text()), std::string(entry[4].text())},
             std::string(entry[0].text()),
             entry[1].number()});
        if (!queue.is_batched() || index + 1 == taken.size())
            writer_.worker.loop.spawn(run(queue, std::exchange(events, {})));
    }
}

Task<> Consumer::run(Queue queue, std::vector<Taken> events) {
    ++under_way_;
    co_await send(queue, events);
    --under_way_;
}

std::string Consumer::ids_of(std::span<const Taken> events) {
    std::string ids;
    for (const Taken& event : events) ids.append(event.entry_id).append(" ");
    return ids;
}

Task<> Consumer::send(const Queue& queue, std::span<const Taken> events) {
    cache::Worker& worker = writer_.worker;
    std::string request;
    if (queue.is_batched()) {
        std::string lines;
        for (const Taken& event : events) lines += json_line_of(event);
        const std::string key =
            fmt::format("{:016x}{:016x}", store::checksum_of(lines), store::checksum_of(events.front().id));
        request = post_to(queue.destination, worker.pool_for(queue.origin).origin().default_host, key,
                          "application/x-ndjson", lines);
    } else {
        request = replay_of(events.front());
    }
    const Delivery delivery = co_await deliver(worker, queue.origin, std::move(request));
    // A form is answered with a redirect once it has been taken.
    const bool delivered =
        delivery.accepted() || (!queue.is_batched() && (delivery.status == 302 || delivery.status == 303));
    writer_.nodes.note_delivery(delivered, delivery.describe(), writer_.nodes.deliveries);

    const Blame blame = blame_for(delivery);
    const bool exhausted =
        blame == Blame::perhaps_request && std::ranges::max(events, {}, &Taken::attempts).attempts >=
                                               static_cast<std::int64_t>(queue.rules.max_attempts);
    const bool poison = !delivered && (blame == Blame::request || exhausted);
    if (poison && events.size() > 1) {
        const std::span<const Taken> first = events.first(events.size() / 2);
        redis::Answer answer = ask(queue, "split", ids_of(first), random_id(worker.dice));
        const redis::Reply split = co_await answer;
        if (!split.ok()) co_return;
        co_await send(queue, first);
        co_await send(queue, events.subspan(first.size()));
        co_return;
    }
    if (delivered) {
        ask(queue, "delivered", ids_of(events));
        if (!queue.is_batched()) co_await invalidate_target(events.front());
        co_return;
    }
    const Duration delay = back_off(delivery, events.front().attempts, worker.dice);
    for (const Taken& event : events) {
        if (poison) {
            ask(queue, "bury", event.entry_id, delivery.describe());
        } else {
            // An outage, however long, makes no dead letters.
            const std::int64_t attempts =
                blame == Blame::perhaps_request
                    ? event.attempts
                    : std::min<std::int64_t>(event.attempts, queue.rules.max_attempts / 4);
            ask(queue, "retry", event.entry_id, attempts, delay.count(),
                blame == Blame::origin ? delay.count() : 0);
        }
    }
}

/// As any other POST does.
Task<> Consumer::invalidate_target(const Event& event) {
    const std::string head = event.head + "\r\n";
    policy::Inquiry inquiry;
    if (http::parse_request(head, inquiry.request) != http::Flaw::none) co_return;
    const policy::Routes& routes = writer_.worker.config->routes;
    examine(inquiry, routes);
    std::vector<std::string> keys = outdated_keys(inquiry, {.status = 200}, routes);
    co_await cache::invalidate(writer_.worker, std::move(keys));
}

}  // namespace levee::writes
