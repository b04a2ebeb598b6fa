#include "writes/authorize.hpp"

#include "policy/credentials.hpp"
#include "policy/forwarding.hpp"
#include "policy/request_fields.hpp"
#include "writes/delivery.hpp"

namespace levee::writes {
namespace {

constexpr std::size_t most_remembered = 4 * config::MiB;

bool says_who_asks(const http::Field& field) {
    const policy::Role role = policy::role_of(field.name);
    return role == policy::Role::cookie || role == policy::Role::authorization || policy::needs_trust(role) ||
           http::iequals(field.name, "Origin") ||
           (role == policy::Role::unknown && policy::is_credential_header(field.name, {}));
}

/// It carries nothing but what tells who asks to do what, so its text is also the key of its answer.
std::string question_for(cache::Worker& worker, const policy::Inquiry& inquiry) {
    policy::Inquiry asking = inquiry;
    asking.request.method = "GET";
    asking.request.target = inquiry.route->writes.authorize;
    asking.request.fields.erase_if(std::not_fn(says_who_asks));
    std::string question;
    write_passed_request(question, asking, worker.pool_for(inquiry).origin().default_host);
    http::append_field(question, "X-Original-Method", inquiry.request.method);
    http::append_field(question, "X-Original-URI", inquiry.request.target);
    return question + "\r\n";
}

/// As the status of an entry, which is what those who ask together can share.
Task<store::EntryRef> ask(cache::Worker& worker, std::size_t origin, std::string question) {
    const Delivery delivery = co_await deliver(worker, origin, std::move(question));
    std::uint16_t status = 403;
    if (delivery.accepted()) status = 200;
    if (delivery.status == 401) status = 401;
    if (delivery.status == 0 || delivery.status >= 500) status = 502;
    co_return store::Entry::make({.status = status}, {});
}

}  // namespace

Task<int> authorize(Writer& writer, const policy::Inquiry& inquiry) {
    const policy::WriteRules& rules = inquiry.route->writes;
    if (rules.authorize.empty()) co_return 200;
    cache::Worker& worker = writer.worker;
    std::string question = question_for(worker, inquiry);
    if (const auto known = writer.permits.find(question);
        known != writer.permits.end() && worker.loop.uptime() < known->second.until) {
        co_return known->second.status;
    }

    const store::EntryRef answer =
        co_await worker.cache.parts.run(worker.loop, question, ask(worker, inquiry.route->origin, question));
    const int status = answer->facts().status;
    if (status >= 500) co_return status;
    if ((writer.permits_size += question.size()) > most_remembered) {
        writer.permits.clear();
        writer.permits_size = question.size();
    }
    writer.permits[std::move(question)] = {status, worker.loop.uptime() + rules.authorize_for};
    co_return status;
}

}  // namespace levee::writes
