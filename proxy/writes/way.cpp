#include "writes/way.hpp"

#include <algorithm>

#include "http/text.hpp"
#include "writes/wire.hpp"

namespace levee::writes {
namespace {

template <class Test>
std::optional<Way> find_way(const cache::Worker& worker, std::string_view note, Test is_its_route) {
    const config::Config& config = *worker.config;
    if (const auto route = std::ranges::find_if(config.routes, is_its_route); route != config.routes.end())
        return Way{&*route, route->origin};
    // An earlier release left no note.
    if (note.empty()) return Way{.origin = config.routes.back().origin};
    while (!note.empty()) {
        const std::string_view server = http::take_until(note, '\n');
        for (const origin::Origin* origin : worker.cache.origins_of(config)) {
            if (std::ranges::contains(origin->config.servers, server, &config::Address::text))
                return Way{.origin = origin->number};
        }
    }
    return std::nullopt;
}

}  // namespace

std::string origin_note(const cache::Worker& worker, const policy::Route& route) {
    std::string note;
    for (const config::Address& server : worker.cache.origins[route.origin].config.servers)
        note += server.text() + '\n';
    return note;
}

std::optional<Way> way_of_counter(const cache::Worker& worker, const Backlog& counter) {
    return find_way(worker, counter.origin_note, [&](const policy::Route& route) {
        const std::optional<policy::CounterRules>& rules = route.writes.counter;
        return rules && destination_of(rules->host, rules->flush_to) == counter.name;
    });
}

std::optional<Way> way_of_queue(const cache::Worker& worker, const Backlog& queue) {
    return find_way(worker, queue.origin_note, [&](const policy::Route& route) {
        return route.writes.queue && route.name == queue.name;
    });
}

}  // namespace levee::writes
