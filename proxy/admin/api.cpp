#include "admin/api.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/value_from.hpp>
#include <fmt/core.h>

#include "admin/dashboard.hpp"
#include "admin/explain.hpp"
#include "admin/filters.hpp"
#include "admin/health.hpp"
#include "admin/hot_keys.hpp"
#include "admin/metrics.hpp"
#include "admin/purge.hpp"
#include "admin/queue.hpp"
#include "admin/ring.hpp"
#include "admin/status.hpp"
#include "cache/serve.hpp"
#include "http/url.hpp"
#include "server/token.hpp"

namespace levee::admin {
namespace {

namespace json = boost::json;

constexpr std::size_t max_body_size = 4 * config::MiB;

Task<Answer> reload(Call& call) {
    const Reloaded result = co_await call.context.reload();
    if (!result.error.empty()) co_return error_answer(400, printable(result.error));
    json::object report;
    report["reloaded"] = true;
    report["needs_restart"] = json::value_from(result.needs_restart);
    co_return json_answer(report);
}

enum class Body : bool { json, raw };

struct Endpoint {
    std::string_view method;
    std::string_view path;  ///< One that ends in `*` is a prefix.
    Task<Answer> (*answer)(Call&);
    Body body = Body::json;

    bool is_at(std::string_view asked) const {
        return path.ends_with('*') ? asked.starts_with(path.substr(0, path.size() - 1)) : asked == path;
    }
};

constexpr Endpoint endpoints[] = {
    {"GET", "/health", get_health},
    {"GET", "/status", get_status},
    {"GET", "/metrics", get_metrics},
    {"GET", "/hot-keys", get_hot_keys},
    {"POST", "/explain", explain},
    {"POST", "/purge", purge},
    {"GET", "/ring", get_ring},
    {"PUT", "/ring", put_ring},
    {"POST", "/ring/rollback", roll_back},
    {"POST", "/repair", repair},
    {"GET", "/queue", get_queue},
    {"GET", "/queue/dead", get_dead_letters},
    {"POST", "/queue/retry", settle_dead_letters},
    {"POST", "/queue/drop", settle_dead_letters},
    {"PUT", "/filters/*", change_filter, Body::raw},
    {"POST", "/filters/*", change_filter, Body::raw},
    {"POST", "/reload", reload},
};

/// Whether a web page could have had this name resolve to the listener. It cannot do that with an address.
bool is_foreign_name(std::string_view host) {
    const std::string_view name = http::without_port(host);
    return !http::iequals(name, "localhost") && !name.starts_with('[') &&
           name.find_first_not_of("0123456789.") != std::string_view::npos;
}

/// Any page can have a browser post a form, but not JSON. Scripts send neither of these fields, and any type.
bool is_posted_form(const http::Request& request) {
    const http::Fields& fields = request.fields;
    return request.method == "POST" && (fields.has("Referer") || fields.has("Sec-Fetch-Site")) &&
           !http::istarts_with(fields.find("Content-Type").value_or(""), "application/json");
}

std::optional<Answer> objection_to(const http::Request& request, const std::string& token) {
    if (!token.empty()) {
        if (server::bears_token(request, token)) return std::nullopt;
        return error_answer(401, "expected Authorization: Bearer and the admin token");
    }
    // With no token, all that keeps out a page in the operator's browser is what browsers say about it.
    const std::optional<std::string_view> page = request.fields.find("Origin");
    const bool is_foreign_page =
        page ? *page != fmt::format("http://{}", request.host) : is_posted_form(request);
    if (is_foreign_name(request.host) || is_foreign_page) {
        return error_answer(
            403, "without admin.token, ask for localhost or an IP address, and not from another site");
    }
    return std::nullopt;
}

Answer no_such_call(std::string_view path) {
    std::string methods;
    std::string calls;
    for (const Endpoint& endpoint : endpoints) {
        if (endpoint.is_at(path)) methods.append(methods.empty() ? "" : " or ").append(endpoint.method);
        calls += fmt::format("{}{} {}", calls.empty() ? "" : ", ", endpoint.method, endpoint.path);
    }
    return methods.empty() ? error_answer(404, "expected one of " + calls)
                           : error_answer(405, "expected " + methods);
}

/// Returns what is wrong with it, or nothing.
Task<std::optional<Answer>> read_json(Call& call) {
    std::string body;
    for (bool last = false; !last;) {
        const cache::Client::Upload read = co_await call.client.read_body();
        if (read.flaw != http::Flaw::none) co_return error_answer(status_of(read.flaw), describe(read.flaw));
        if (body.append(read.data).size() > max_body_size)
            co_return error_answer(413, "expected a body of at most 4 MiB");
        last = read.last;
    }
    boost::system::error_code error;
    json::value parsed = json::parse(body, error);
    if (!parsed.is_object()) co_return error_answer(400, "expected a JSON object as the body");
    call.body = std::move(parsed.get_object());
    co_return std::nullopt;
}

Task<Answer> dispatch(Call& call) {
    const http::Request& request = call.request;
    const std::string_view method = request.method == "HEAD" ? "GET" : request.method;
    if (std::optional<Answer> file = dashboard_file(request.path()); file && method == "GET")
        co_return std::move(*file);
    const auto endpoint = std::ranges::find_if(
        endpoints, [&](const Endpoint& one) { return one.method == method && one.is_at(request.path()); });
    std::optional<Answer> objection = objection_to(request, call.context.worker.config->admin.token);
    if (!objection && endpoint == std::end(endpoints)) objection = no_such_call(request.path());
    if (!objection && endpoint->body == Body::json && request.framing.has_body())
        objection = co_await read_json(call);
    if (objection) co_return std::move(*objection);
    co_return co_await endpoint->answer(call);
}

void send(const Answer& answer, cache::Client& client) {
    std::string& head = cache::write_own_head(client, answer.status, answer.content_type);
    head +=
        "Content-Security-Policy: default-src 'self'; img-src data:; frame-ancestors "
        "'none'\r\nX-Content-Type-Options: nosniff\r\n";
    if (answer.status == 401) head += "WWW-Authenticate: Bearer\r\n";
    client.respond(answer.status, answer.body);
}

}  // namespace

Task<> Api::answer(policy::Inquiry& inquiry, cache::Client& client) {
    Call call{context_, inquiry.request, client};
    const Answer answer = co_await dispatch(call);
    send(answer, client);
}

void Api::refuse(http::Flaw flaw, cache::Client& client) {
    send(error_answer(status_of(flaw), describe(flaw)), client);
}

}  // namespace levee::admin
