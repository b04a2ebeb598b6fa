#include "cli/admin_client.hpp"

#include <stdexcept>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "net/log.hpp"
#include "origin/call.hpp"

namespace levee::cli {
namespace {

using origin::Failure;

struct Exchange {
    Failure failure = Failure::none;
    std::string body;
};

Task<> exchange(net::Loop& loop, origin::Call& call, Exchange& result) {
    result.failure = co_await call.fetch(loop);
    while (result.failure == Failure::none && !call.done()) {
        const origin::Call::Chunk chunk = co_await call.read_body();
        result.failure = chunk.failure;
        result.body += chunk.data;
    }
    loop.stop();
}

}  // namespace

AdminReply post_to_admin(const config::Admin& admin, std::string_view path,
                         const boost::json::object& question) {
    log::silence();
    net::Loop loop;
    const config::Origin settings{.servers = {admin.listen}, .timeout = std::chrono::minutes(2)};
    origin::Origin listener(settings);
    origin::Pool pool(loop, listener);
    origin::Call call(pool, "POST");
    const std::string body = boost::json::serialize(question);
    call.request = fmt::format(
        "POST {} HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n", path,
        admin.listen.text(), body.size());
    if (!admin.token.empty()) call.request += fmt::format("Authorization: Bearer {}\r\n", admin.token);
    call.request.append("\r\n").append(body);

    Exchange result;
    loop.spawn(exchange(loop, call, result));
    loop.run();

    boost::system::error_code error;
    const boost::json::value answer = boost::json::parse(result.body, error);
    if (result.failure != Failure::none || !answer.is_object()) {
        const net::Health& health = listener.servers.front().health;
        throw std::runtime_error(
            fmt::format("no Levee admin listener answers at {}: {}. Name it with --admin or --config.",
                        admin.listen.text(), health.good() ? "Something else is there" : health.why()));
    }
    const boost::json::value* refusal = answer.get_object().if_contains("error");
    if (refusal != nullptr && refusal->is_string()) throw std::runtime_error(refusal->get_string().c_str());
    return {call.response().status, answer.get_object()};
}

}  // namespace levee::cli
