#include "fleet/etcd.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "net/base64.hpp"

namespace levee::fleet {
namespace {

namespace json = boost::json;
using net::to_base64;
using origin::Failure;

constexpr Duration longest_watch = std::chrono::seconds(5);
constexpr std::size_t max_answer_size = 4 * config::MiB;

/// The gateway writes integers as strings, and leaves out what is empty, zero or false.
std::string_view text_at(const json::value& root, std::string_view pointer) {
    boost::system::error_code error;
    const json::value* found = root.find_pointer(pointer, error);
    return found != nullptr && found->is_string() ? std::string_view(found->get_string())
                                                  : std::string_view();
}

std::int64_t number_at(const json::value& root, std::string_view pointer) {
    return static_cast<std::int64_t>(http::parse_number(text_at(root, pointer)).value_or(0));
}

json::object put_request(std::string_view key, std::string_view value, std::int64_t lease) {
    return {{"key", to_base64(key)}, {"value", to_base64(value)}, {"lease", std::to_string(lease)}};
}

}  // namespace

Etcd::Etcd(net::Loop& loop, const config::Etcd& settings) : loop_(loop), settings_(settings) {
    for (const config::Address& address : settings.endpoints) {
        endpoints_.emplace_back(loop, config::Origin{.servers = {address},
                                                     .tls = settings.tls,
                                                     .connect_timeout = settings.timeout,
                                                     .timeout = settings.timeout});
    }
}

origin::Call Etcd::prepare(std::string_view path, const json::object& body) {
    Endpoint& endpoint = endpoints_[current_];
    origin::Call call(endpoint.pool, "POST");
    call.write_json_request("POST", path, json::serialize(body), token_);
    return call;
}

Task<std::optional<json::value>> Etcd::post_here(std::string_view path, const json::object& body) {
    const net::Health& reachable = endpoints_[current_].server.servers.front().health;
    origin::Call call = prepare(path, body);
    std::string text;
    const Failure failure = co_await call.fetch_whole(loop_, text, max_answer_size);
    if (failure != Failure::none) {
        error_ = reachable.good() ? "it does not answer" : reachable.why();
        co_return std::nullopt;
    }
    boost::system::error_code error;
    json::value answer = json::parse(text, error);
    const bool lease_has_ended = text_at(answer, "/message").ends_with("lease not found");
    if (lease_has_ended || (call.response().status == 200 && answer.is_object())) co_return answer;
    error_ = fmt::format("it answers {} {}", call.response().status, text_at(answer, "/message"));
    co_return std::nullopt;
}

Task<bool> Etcd::log_in() {
    token_.clear();
    const json::object body{{"name", settings_.user}, {"password", settings_.password}};
    const std::optional<json::value> answer = co_await post_here("/v3/auth/authenticate", body);
    if (answer) token_ = text_at(*answer, "/token");
    co_return answer.has_value();
}

Task<std::optional<json::value>> Etcd::post(std::string_view path, json::object body) {
    const std::size_t first = current_;
    for (std::size_t step = 0; step < endpoints_.size(); ++step) {
        current_ = (first + step) % endpoints_.size();
        std::optional<json::value> answer;
        if (settings_.user.empty() || !token_.empty()) answer = co_await post_here(path, body);
        // A token ends after some minutes, and with a restart.
        if (!answer && !settings_.user.empty()) {
            if (co_await log_in()) answer = co_await post_here(path, body);
        }
        if (answer) {
            health.recover();
            co_return answer;
        }
    }
    health.fail(error_);
    co_return std::nullopt;
}

Task<std::optional<Etcd::Value>> Etcd::get(std::string key) {
    json::object body{{"key", to_base64(key)}};
    const std::optional<json::value> answer = co_await post("/v3/kv/range", std::move(body));
    if (!answer) co_return std::nullopt;
    Value value{net::from_base64(text_at(*answer, "/kvs/0/value")), number_at(*answer, "/kvs/0/mod_revision"),
                number_at(*answer, "/header/revision")};
    co_return value;
}

Task<bool> Etcd::replace(std::string key, std::int64_t revision, std::string value, std::int64_t lease) {
    const json::object comparison{{"key", to_base64(key)},
                                  {"target", "MOD"},
                                  {"result", "EQUAL"},
                                  {"mod_revision", std::to_string(revision)}};
    json::object put;
    put["request_put"] = put_request(key, value, lease);
    json::object body;
    body["compare"].emplace_array().push_back(comparison);
    body["success"].emplace_array().push_back(put);
    const std::optional<json::value> answer = co_await post("/v3/kv/txn", std::move(body));
    co_return answer && answer->get_object().contains("succeeded");
}

Task<> Etcd::put(std::string key, std::string value, std::int64_t lease) {
    json::object body = put_request(key, value, lease);
    co_await post("/v3/kv/put", std::move(body));
}

Task<std::int64_t> Etcd::grant(Duration life) {
    json::object body{{"TTL", std::chrono::ceil<std::chrono::seconds>(life).count()}};
    const std::optional<json::value> answer = co_await post("/v3/lease/grant", std::move(body));
    co_return answer ? number_at(*answer, "/ID") : 0;
}

Task<bool> Etcd::keep_alive(std::int64_t lease) {
    json::object body{{"ID", std::to_string(lease)}};
    const std::optional<json::value> answer = co_await post("/v3/lease/keepalive", std::move(body));
    co_return answer&& number_at(*answer, "/result/TTL") > 0;
}

Task<> Etcd::revoke(std::int64_t lease) {
    json::object body{{"ID", std::to_string(lease)}};
    co_await post("/v3/lease/revoke", std::move(body));
}

Task<> Etcd::await_change(std::string key, std::int64_t since) {
    json::object body;
    body["create_request"] =
        json::object{{"key", to_base64(key)}, {"start_revision", std::to_string(since + 1)}};
    origin::Call call = prepare("/v3/watch", body);
    Failure failure = co_await call.fetch(loop_);
    if (failure == Failure::none) call.set_patience(longest_watch);
    // The first line says that the watch has begun. Any other is an event, or its end.
    std::ptrdiff_t lines = 0;
    while (failure == Failure::none && !call.done() && lines < 2) {
        const origin::Call::Chunk chunk = co_await call.read_body();
        failure = chunk.failure;
        lines += std::ranges::count(chunk.data, '\n');
    }
}

}  // namespace levee::fleet
