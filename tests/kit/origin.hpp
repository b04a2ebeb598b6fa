#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "kit/message.hpp"
#include "kit/socket.hpp"
#include "kit/wait.hpp"
#include "kit/wire.hpp"

namespace kit {

class Origin;

/// One request at the origin, and the means to answer it. Writes are false once the proxy has hung up.
class Exchange {
public:
    Request request;
    std::size_t number = 0;  ///< Among the origin's requests, from 1.
    bool reuses_connection = false;

    /// What `request` lacks of its body. Fewer than `size` bytes only at the body's end.
    std::string read_body(std::size_t size = unlimited) { return body_.read(socket_, size); }
    bool body_complete() const { return body_.complete(); }

    /// A whole response, with a Content-Length unless it has its own framing.
    bool respond(Response response);

    /// A response in pieces, chunked unless it has a Content-Length. Its body is the first piece.
    bool start(Response response);
    bool send(std::string_view piece);
    bool finish();

    bool write_raw(std::string_view bytes);

    /// Returns when the gate is open, or the origin stops.
    void wait(Gate& gate) { gate.pass(stop_); }

    /// These end the connection once the handler returns.
    void close() { keep_alive_ = false; }
    void reset();

    Socket& socket() { return socket_; }

private:
    friend Origin;
    Exchange(Origin& origin, Socket& socket, std::stop_token stop)
        : origin_(origin), socket_(socket), stop_(std::move(stop)) {}

    void mark_answered();

    Origin& origin_;
    Socket& socket_;
    std::stop_token stop_;
    BodyReader body_;
    bool answered_ = false;
    bool chunked_ = false;
    bool keep_alive_ = true;
};

/// A scripted HTTP/1.1 server. An ill-formed request, or a handler that throws, fails the test.
class Origin {
public:
    /// Runs on the origin's threads, several at once, so it must not use Catch2's assertions.
    using Handler = std::function<void(Exchange&)>;

    /// A handler that leaves a body unread ends its connection.
    enum class Bodies { read_first, left_to_handler };

    explicit Origin(Handler handler, Bodies bodies = Bodies::read_first);
    /// Gives this response to every request.
    explicit Origin(const Response& response);
    ~Origin();

    std::uint16_t port() const { return server_.port().number(); }
    std::string url() const { return "http://" + server_.port().address(); }

    /// While the origin is held, requests are recorded but wait for their handler.
    void hold() { door_.close(); }
    void release() { door_.open(); }

    /// Closes every connection and refuses new ones, until it starts again on the same port.
    void stop() { server_.stop(); }
    void start() { server_.start(); }

    /// The requests that have reached the handler or wait for it, in order.
    std::vector<Request> requests() const;
    Request last_request() const;
    std::size_t fetches() const;
    void await_fetches(std::size_t count) const;

    /// Those that have carried a request.
    std::size_t connections() const;
    /// The most requests that have waited at once for the first byte of their answer.
    std::size_t peak_concurrency() const;

private:
    friend Exchange;

    void serve(Socket& socket, const std::stop_token& stop);
    void record(Exchange& exchange);

    Handler handler_;
    Bodies bodies_;
    Gate door_;
    mutable std::mutex mutex_;
    std::vector<Request> requests_;
    std::vector<std::string> errors_;
    std::size_t connections_ = 0;
    std::size_t unanswered_ = 0;
    std::size_t peak_unanswered_ = 0;
    Server server_;
};

/// A handler that answers with a cacheable response whose body is the request's target.
void echo_target(Exchange& exchange);

}  // namespace kit
