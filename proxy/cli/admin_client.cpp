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

Task<> exchange(net::Loop& loop, origin::Call& call, std::string& body, Failure& failure) {
    failure = co_await call.fetch_whole(loop, body, 64 * config::MiB);
    loop.stop();
}

}  // namespace

AdminReply ask_admin(const config::Admin& admin, std::string_view method, std::string_view path,
                     const boost::json::object& question) {
    log::silence();
    net::Loop loop;
    origin::Origin listener(0, {.servers = {admin.listen}, .timeout = std::chrono::minutes(2)});
    origin::Pool pool(loop, listener);
    origin::Call call(pool, method);
    call.write_json_request(method, path, question.empty() ? "" : boost::json::serialize(question),
                            admin.token.empty() ? "" : "Bearer " + admin.token);
    std::string body;
    Failure failure = Failure::none;
    loop.spawn(exchange(loop, call, body, failure));
    loop.run();

    boost::system::error_code error;
    const boost::json::value answer = boost::json::parse(body, error);
    if (failure != Failure::none || !answer.is_object()) {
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
