#include "admin/explain.hpp"

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "admin/hot_keys.hpp"
#include "cache/judge.hpp"
#include "cache/parts.hpp"
#include "http/url.hpp"
#include "net/clock.hpp"
#include "policy/forwarding.hpp"
#include "policy/vary.hpp"
#include "server/front.hpp"

namespace levee::admin {
namespace {

namespace json = boost::json;
using policy::Storability;

/// The head that a browser would send for the URL, through a front proxy if it is an https one.
std::optional<std::string> head_for(const json::object& question, const config::Config& config) {
    const json::value* url = question.if_contains("url");
    if (url == nullptr || !url->is_string()) return std::nullopt;
    const std::string_view text = http::before(url->get_string(), '#');
    const std::optional<http::Url> parts = http::split_url(text);
    std::string head = fmt::format("GET {} HTTP/1.1\r\n", text);
    bool has_host = false;
    if (parts && http::iequals(parts->scheme, "https")) head += "X-Forwarded-Proto: https\r\n";
    if (const json::value* headers = question.if_contains("headers")) {
        if (!headers->is_array()) return std::nullopt;
        for (const json::value& line : headers->get_array()) {
            if (!line.is_string()) return std::nullopt;
            head.append(line.get_string()).append("\r\n");
            has_host = has_host || http::istarts_with(line.get_string(), "Host:");
        }
    }
    if (!has_host) http::append_field(head, "Host", parts ? parts->host : config.listen.text());
    return head + "\r\n";
}

std::string_view describe(policy::Bypass bypass) {
    switch (bypass) {
        case policy::Bypass::route: return "A route with bypass: true matches it.";
        case policy::Bypass::ambiguous_path:
            return "Backends differ on which resource a path with dot segments names.";
        case policy::Bypass::upgrade: return "The request asks to switch protocols.";
        case policy::Bypass::precondition:
            return "Only the origin can judge If-Match and If-Unmodified-Since.";
        default: return "The request is more than a plain GET.";
    }
}

class Explanation {
public:
    Explanation(cache::Worker& worker, const policy::Inquiry& inquiry) : worker_(worker), inquiry_(inquiry) {
        report["route"] = inquiry.route->name;
        report["key"] = printable(inquiry.key);
        report["nodes"] =
            nodes_of(worker.shared.layout(), store::place_of(inquiry.key), worker.heat.is_hot(inquiry.key));
        report["credentials"] = name_of(inquiry.credentials);
    }

    Task<> investigate() {
        if (is_own_answer()) co_return;
        if (inquiry_.bypass != policy::Bypass::none) {
            conclude(false, name_of(inquiry_.bypass), describe(inquiry_.bypass));
            co_return;
        }
        look_in_memory();
        if (worker_.shared.enabled()) co_await look_in_redis();
        if (!report.contains("cacheable")) co_await ask_origin();
    }

    json::object report;

private:
    void conclude(bool cacheable, std::string_view reason, std::string_view why) {
        report["cacheable"] = cacheable;
        report["reason"] = reason;
        report["why"] = why;
    }

    /// What `server::Front` answers without the origin.
    bool is_own_answer() {
        const server::Desk desk = server::desk_for(worker_, inquiry_);
        if (inquiry_.request.path() == worker_.config->health_path) {
            conclude(false, "health_path", "The proxy answers its health check itself.");
        } else if (desk == server::Desk::internal_path) {
            conclude(false, "internal_path", "It is a flush_to or batch_to path, so clients get 403.");
        } else if (desk == server::Desk::absent_id) {
            look_in_memory();
            if (!report.contains("cacheable"))
                conclude(false, "absent_id", "The route's filter lacks this id, so clients get 404.");
        } else if (desk == server::Desk::buffered_write) {
            conclude(false, "counter", "The proxy answers with the route's counter.");
        }
        return report.contains("cacheable");
    }

    void note(cache::Tier tier, const store::Entry* entry) {
        report[name_of(tier)] = "absent";
        if (entry == nullptr) return;
        cache::Judge judge(worker_, inquiry_);
        const cache::Verdict verdict = judge(*entry);
        report[name_of(tier)] = name_of(verdict);
        if (verdict != cache::Verdict::fresh) return;
        report["status"] = entry->facts().status;
        report["ttl"] = std::chrono::floor<std::chrono::seconds>(judge.ttl()).count();
        report["vary"] = entry->vary();
        conclude(true, name_of(Storability::storable), "A fresh response is stored.");
    }

    void look_in_memory() {
        const store::Reader::Pin pin(worker_.reader);
        cache::Judge judge(worker_, inquiry_);
        note(cache::Tier::memory, cache::look_in_memory(pin, judge).entry);
    }

    Task<> look_in_redis() {
        const store::EntryRef entry = co_await cache::look_in_redis(worker_, inquiry_);
        note(cache::Tier::redis, entry.get());
    }

    Task<> ask_origin() {
        origin::Pool& pool = worker_.pool_for(inquiry_);
        origin::Call call(pool, "GET");
        write_shared_request(call.request, inquiry_, pool.origin().default_host);
        call.request += "\r\n";
        const origin::Failure failure = co_await call.fetch(worker_.loop);
        if (failure != origin::Failure::none) {
            conclude(false, name_of(failure), origin::describe(failure));
            co_return;
        }
        const Time now = net::wall_clock();
        const http::Response& response = call.response();
        auto [storability, terms] = assess(inquiry_, response, {call.sent_at(), now}, 0);
        if (storability == Storability::storable &&
            !cache::can_hold(worker_.cache, response.length.value_or(0))) {
            storability = Storability::too_large;
        }
        report["status"] = response.status;
        if (storability == Storability::storable) {
            report["ttl"] = std::chrono::round<std::chrono::seconds>(terms.expires - now).count();
            report["vary"] = policy::vary_of(response);
        }
        conclude(storability == Storability::storable, name_of(storability), policy::describe(storability));
    }

    cache::Worker& worker_;
    const policy::Inquiry& inquiry_;
};

}  // namespace

Task<Answer> explain(Call& call) {
    cache::Worker& worker = call.context.worker;
    const std::shared_ptr<const config::Config> config = worker.config;
    const std::optional<std::string> head = head_for(call.body, *config);
    if (!head)
        co_return error_answer(400, R"(expected {"url": "http://host/path", "headers": ["Name: value"]})");
    policy::Inquiry inquiry;
    inquiry.peer = {"127.0.0.1", true};
    const http::Flaw flaw = http::parse_request(*head, inquiry.request);
    if (flaw != http::Flaw::none) {
        co_return error_answer(
            400, fmt::format("expected a URL or a path, and valid headers. {}", http::describe(flaw)));
    }
    examine(inquiry, config->routes);
    Explanation explanation(worker, inquiry);
    co_await explanation.investigate();
    co_return json_answer(explanation.report);
}

}  // namespace levee::admin
