#include "kit/writes.hpp"

#include <stdexcept>

#include <boost/json/serialize.hpp>

#include "kit/json.hpp"

namespace kit {

RedisOptions durable(std::string name, const Arguments& settings) {
    Arguments all{"--appendonly", "yes", "--appendfsync", "always"};
    all.insert(all.end(), settings.begin(), settings.end());
    return {.name = std::move(name), .settings = std::move(all)};
}

std::string writing_to(const Nodes& nodes, const std::string& routes, const std::string& more) {
    std::string list;
    for (const Node& node : nodes) list += "{name: " + node.name + ", url: '" + node.url + "'}, ";
    return "writes: {nodes: [" + list + "], " +
           (more.empty() ? "timeout: 30s, delivery_timeout: 30s" : more) + "}\nroutes: [" + routes + "]\n";
}

std::string likes_route(const std::string& more) {
    return "{path: '/posts/{id}/likes', counter: {flush_to: /internal/likes, every: 50ms, " + more + "}}, ";
}

std::string events_route(const std::string& more) {
    return "{path: /events, queue: {" + more + "}}, ";
}

Response post(const Endpoint& endpoint, const std::string& target, const std::string& body,
              const Fields& fields) {
    return endpoint.ask({"POST", target, fields, body});
}

void post_many(const Endpoint& endpoint, const std::string& target, std::size_t count) {
    Client client(endpoint);
    for (const std::string& body : numbered("", count)) {
        const Response response = client.ask({"POST", target, {}, body});
        if (response.status != 202) throw std::runtime_error("a write was refused: " + response.body);
    }
}

void await_delivery(const Proxy& proxy) {
    await_count("the backlog", 0, [&] {
        const Json report = admin_json(proxy, "/queue");
        double backlog = 0;
        for (const char* kind : {"counters", "queues"}) {
            for (const Json& one : report.at(kind).as_array()) backlog += number(one.at("backlog"));
        }
        return static_cast<std::size_t>(backlog);
    });
}

std::string levee_queue(const Proxy& proxy, Arguments words, int exit_code) {
    words.insert(words.begin(), "queue");
    words.insert(words.end(), {"--admin", "127.0.0.1:" + std::to_string(proxy.admin().port())});
    Process process(levee_binary(), words);
    if (process.wait() != exit_code)
        throw std::runtime_error("levee queue ended otherwise: " + process.log());
    return process.log();
}

Response Ledger::apply(const Request& request) {
    const std::lock_guard lock(mutex_);
    const std::string key = request.header("Idempotency-Key");
    const auto [first, is_new] = bodies_.try_emplace(key, request.body);
    saw_changed_retry_ |= first->second != request.body;
    if (request.target != "/internal/likes") {
        ++events_[request.body];
    } else if (is_new) {
        answers_[key] = add_counts(request.body);
    }
    return answers_[key];
}

Response Ledger::add_counts(const std::string& flush) {
    const Json given = boost::json::parse(flush);
    boost::json::array counts;
    for (const Json& count : given.at("counts").as_array()) {
        const std::string key = text(count.at("key"));
        counts.push_back(
            {{"key", key}, {"total", totals_[key] += count.at("delta").to_number<std::size_t>()}});
    }
    return {.body = R"({"counts":)" + boost::json::serialize(counts) + "}"};
}

Origin::Handler Ledger::handler() {
    return [this](Exchange& exchange) { exchange.respond(apply(exchange.request)); };
}

std::size_t Ledger::total(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    return totals_.contains(key) ? totals_.at(key) : 0;
}

Tally Ledger::events() const {
    const std::lock_guard lock(mutex_);
    return events_;
}

bool Ledger::saw_changed_retry() const {
    const std::lock_guard lock(mutex_);
    return saw_changed_retry_;
}

}  // namespace kit
