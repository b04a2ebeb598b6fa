#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kit/message.hpp"
#include "kit/socket.hpp"
#include "kit/wire.hpp"

namespace kit {

/// Something on a loopback port that speaks HTTP. Each request here takes a connection of its own.
class Endpoint {
public:
    /// `host` is the Host of requests that name none.
    explicit Endpoint(std::uint16_t port = 0, std::string host = site)
        : port_(port), host_(std::move(host)) {}

    std::uint16_t port() const { return port_; }
    const std::string& host() const { return host_; }
    Response ask(const Request& request) const;
    Response get(const std::string& target, const Fields& fields = {}) const;

protected:
    std::uint16_t port_;
    std::string host_;
};

/// One connection. Sending and receiving are apart, so requests can be pipelined or left waiting.
/// A read throws if it outlasts the kit's patience.
class Client {
public:
    explicit Client(const Endpoint& endpoint);

    Response ask(const Request& request);
    Response get(const std::string& target, const Fields& fields = {});

    /// Adds Host and Content-Length where they are missing. A request that states its own framing has its
    /// body sent as it is. A peer that has closed is no error here, as its refusal can still be read.
    void send(Request request);
    void send_raw(std::string_view bytes) { socket_.write(bytes); }

    /// The next final response, as much of it as arrives.
    Response receive();

    /// The next head, even an interim one. Its body follows through `read_body`.
    Response receive_head();
    /// Fewer than `size` bytes only at the body's end.
    std::string read_body(std::size_t size = unlimited) { return body_.read(socket_, size); }
    bool body_complete() const { return body_.complete(); }

    /// Waits for the peer's next move: true if that is to close, false if it sends more.
    bool sees_close() { return socket_.read_some().empty(); }

    Socket& socket() { return socket_; }

private:
    Socket socket_;
    std::string host_;
    BodyReader body_;
    std::deque<std::string> unanswered_methods_;
};

/// How often each value came.
using Tally = std::map<std::string, std::size_t>;

struct Responses : std::vector<Response> {
    Tally statuses() const;
    Tally verdicts() const;
    Tally bodies() const;
};

/// Clients that have sent a request each, and whose responses are collected later.
class Crowd {
public:
    Crowd() = default;
    Crowd(const Endpoint& endpoint, std::size_t size, const std::string& target, const Fields& fields = {});

    void add(const Endpoint& endpoint, std::size_t size, const std::string& target,
             const Fields& fields = {});

    /// In the order in which the clients were added.
    Responses collect();

    auto begin() { return clients_.begin(); }
    auto end() { return clients_.end(); }

private:
    std::deque<Client> clients_;
};

/// `prefix` followed by each number below `count`.
std::vector<std::string> numbered(const std::string& prefix, std::size_t count);

/// Asks for the targets one after another, on one connection.
Responses get_each(const Endpoint& endpoint, const std::vector<std::string>& targets);

}  // namespace kit
