#include "admin/api.hpp"

#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include "admin/explain.hpp"
#include "admin/metrics.hpp"
#include "admin/purge.hpp"
#include "admin/reports.hpp"
#include "cache/serve.hpp"
#include "http/url.hpp"
#include "server/token.hpp"

namespace levee::admin {
namespace {

namespace json = boost::json;

constexpr std::size_t max_body_size = 4 * config::MiB;

using Action = Task<Answer> (*)(cache::Worker&, const json::object&);

Action action_at(std::string_view path) {
    if (path == "/explain") return explain;
    if (path == "/purge") return purge;
    return nullptr;
}

/// Whether a web page could have had this name resolve to the listener. It cannot do that with an address.
bool is_foreign_name(std::string_view host) {
    const std::string_view name = http::without_port(host);
    return !http::iequals(name, "localhost") && !name.starts_with('[') &&
           name.find_first_not_of("0123456789.") != std::string_view::npos;
}

void send(const Answer& answer, cache::Client& client) {
    std::string& head = cache::write_own_head(client, answer.status, answer.content_type);
    if (answer.status == 401) head += "WWW-Authenticate: Bearer\r\n";
    client.respond(answer.status, answer.body);
}

Task<Answer> post(Action action, cache::Worker& worker, const http::Request& request, cache::Client& client) {
    std::string body;
    for (bool last = !request.framing.has_body(); !last;) {
        const cache::Client::Upload read = co_await client.read_body();
        if (read.flaw != http::Flaw::none) co_return error_answer(status_of(read.flaw), describe(read.flaw));
        if (body.append(read.data).size() > max_body_size)
            co_return error_answer(413, "expected a body of at most 4 MiB");
        last = read.last;
    }
    boost::system::error_code error;
    const json::value question = json::parse(body, error);
    if (!question.is_object()) co_return error_answer(400, "expected a JSON object as the body");
    co_return co_await action(worker, question.get_object());
}

}  // namespace

Task<> Api::answer(policy::Inquiry& inquiry, cache::Client& client) {
    std::optional<Answer> answer = objection_to(inquiry.request);
    if (!answer) answer = co_await route(inquiry.request, client);
    send(*answer, client);
}

void Api::refuse(http::Flaw flaw, cache::Client& client) {
    send(error_answer(status_of(flaw), describe(flaw)), client);
}

std::optional<Answer> Api::objection_to(const http::Request& request) const {
    const std::string& token = worker_.cache.config.admin.token;
    if (!token.empty()) {
        if (server::bears_token(request, token)) return std::nullopt;
        return error_answer(401, "expected Authorization: Bearer and the admin token");
    }
    // With no token, all that keeps out a page in the operator's browser is what browsers say about it.
    const std::optional<std::string_view> page = request.fields.find("Origin");
    if (is_foreign_name(request.host) || (page && *page != fmt::format("http://{}", request.host))) {
        return error_answer(
            403, "without admin.token, ask for localhost or an IP address, and not from another site");
    }
    return std::nullopt;
}

std::optional<Answer> Api::get(std::string_view path) const {
    const cache::Cache& cache = worker_.cache;
    if (path == "/health") return json_answer(health(cache, workers_.phase));
    if (path == "/metrics")
        return Answer{200, metrics(cache, workers_), "text/plain; version=0.0.4; charset=utf-8"};
    if (path == "/hot-keys") return json_answer(hot_keys(cache));
    if (path == "/ring") return json_answer(ring(cache));
    return std::nullopt;
}

Task<Answer> Api::route(const http::Request& request, cache::Client& client) {
    if (const Action action = action_at(request.path())) {
        if (request.method != "POST") co_return error_answer(405, "expected POST");
        co_return co_await post(action, worker_, request, client);
    }
    std::optional<Answer> answer = get(request.path());
    if (!answer)
        co_return error_answer(404, "expected /health, /metrics, /hot-keys, /ring, /purge or /explain");
    if (request.method != "GET" && request.method != "HEAD") co_return error_answer(405, "expected GET");
    co_return std::move(*answer);
}

}  // namespace levee::admin
