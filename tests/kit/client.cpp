#include "kit/client.hpp"

#include <functional>
#include <stdexcept>

namespace kit {
namespace {

int parse_status(const std::string& line) {
    constexpr std::size_t code = std::string_view("HTTP/1.1 ").size();
    if (!line.starts_with("HTTP/1.") || line.find(' ', code) != code + 3) {
        throw std::runtime_error("not a status line: '" + line + "'");
    }
    return std::stoi(line.substr(code, 3));
}

bool is_interim(int status) {
    return status < 200 && status != 101;
}

template <typename Property>
Tally tally(const Responses& responses, Property property) {
    Tally counts;
    for (const Response& response : responses) ++counts[std::invoke(property, response)];
    return counts;
}

}  // namespace

Response Endpoint::ask(const Request& request) const {
    return Client(*this).ask(request);
}

Response Endpoint::get(const std::string& target, const Fields& fields) const {
    return Client(*this).get(target, fields);
}

Client::Client(const Endpoint& endpoint) : socket_(Socket::connect(endpoint.port())), host_(endpoint.host()) {
    socket_.set_deadlines();
}

Response Client::ask(const Request& request) {
    send(request);
    return receive();
}

Response Client::get(const std::string& target, const Fields& fields) {
    return ask({.target = target, .fields = fields});
}

void Client::send(Request request) {
    if (!request.has("Host")) request.fields.insert(request.fields.begin(), {"Host", host_});
    if (!request.body.empty() && !is_framed(request.fields)) {
        request.fields.push_back({"Content-Length", std::to_string(request.body.size())});
    }
    unanswered_methods_.push_back(request.method);
    const Head head{request.method + " " + request.target + " " + request.version, request.fields};
    send_raw(serialize(head) + request.body);
}

Response Client::receive() {
    std::vector<Response> interim;
    Response response = receive_head();
    while (is_interim(response.status)) interim.push_back(std::exchange(response, receive_head()));
    response.interim = std::move(interim);
    response.body = read_body();
    response.complete = body_complete();
    return response;
}

Response Client::receive_head() {
    const auto head = read_head(socket_);
    if (!head) throw std::runtime_error("the connection closed without a response");
    Response response{.status = parse_status(head->start_line), .fields = head->fields};

    bool has_body = allows_body(response.status);
    if (!is_interim(response.status) && !unanswered_methods_.empty()) {
        if (unanswered_methods_.front() == "HEAD") has_body = false;
        unanswered_methods_.pop_front();
    }
    body_ = has_body ? BodyReader(response.fields, BodyReader::Unframed::until_close) : BodyReader();
    return response;
}

Tally Responses::statuses() const {
    return tally(*this, [](const Response& response) { return std::to_string(response.status); });
}

Tally Responses::verdicts() const {
    return tally(*this, &Response::verdict);
}

Tally Responses::bodies() const {
    return tally(*this,
                 [](const Response& response) { return response.complete ? response.body : "(broken)"; });
}

Crowd::Crowd(const Endpoint& endpoint, std::size_t size, const std::string& target, const Fields& fields) {
    add(endpoint, size, target, fields);
}

void Crowd::add(const Endpoint& endpoint, std::size_t size, const std::string& target, const Fields& fields) {
    for (std::size_t i = 0; i < size; ++i) {
        clients_.emplace_back(endpoint).send({.target = target, .fields = fields});
    }
}

Responses Crowd::collect() {
    Responses responses;
    for (Client& client : clients_) responses.push_back(client.receive());
    return responses;
}

std::vector<std::string> numbered(const std::string& prefix, std::size_t count) {
    std::vector<std::string> names(count, prefix);
    for (std::size_t i = 0; i < count; ++i) names[i] += std::to_string(i);
    return names;
}

Responses get_each(const Endpoint& endpoint, const std::vector<std::string>& targets) {
    Client client(endpoint);
    Responses responses;
    for (const std::string& target : targets) responses.push_back(client.get(target));
    return responses;
}

}  // namespace kit
