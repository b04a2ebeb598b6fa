#pragma once

#include <string>
#include <utility>
#include <vector>

#include "http/parser.hpp"
#include "kit/catch.hpp"
#include "policy/inquiry.hpp"

namespace levee::policy {

using namespace std::chrono_literals;

using Lines = std::vector<std::string>;

inline constexpr Time now{1'800'000'000s};

inline std::string joined(const Lines& lines) {
    std::string text;
    for (const std::string& line : lines) text += line + "\r\n";
    return text;
}

inline std::string date(Duration from_now) {
    std::string text;
    http::append_date(text, now + from_now);
    return text;
}

/// Routes and a client. Its inquiries point into it.
struct Site {
    Routes routes = Routes(1);
    Peer peer{"192.0.2.1"};
    std::string host = "site";

    /// Those of the route that matches everything.
    Rules& rules() { return routes.back().rules; }

    Route& add_route(const std::string& name, const std::string& path) {
        return *routes.insert(routes.end() - 1, {.name = name, .paths = {PathPattern(path)}});
    }

    Inquiry ask(const std::string& method_and_target, const Lines& lines = {}) const {
        const std::string head =
            method_and_target + " HTTP/1.1\r\nHost: " + host + "\r\n" + joined(lines) + "\r\n";
        Inquiry inquiry{.peer = peer};
        REQUIRE(http::parse_request(head, inquiry.request) == http::Flaw::none);
        inquiry.request.own();
        examine(inquiry, routes);
        return inquiry;
    }

    Inquiry get(const Lines& lines = {}) const { return ask("GET /", lines); }
};

/// A response that holds its own bytes.
class Answer : public http::Response {
public:
    explicit Answer(const Lines& lines, int code = 200)
        : bytes_("HTTP/1.1 " + std::to_string(code) + " \r\n" + joined(lines) + "\r\n") {
        REQUIRE(http::parse_response(bytes_, false, *this) == http::Flaw::none);
    }
    Answer(const Answer&) = delete;
    Answer& operator=(const Answer&) = delete;

private:
    std::string bytes_;
};

inline Lines lines_of(const http::Fields& fields) {
    Lines lines;
    for (const http::Field& field : fields)
        lines.push_back(std::string(field.name).append(": ").append(field.value));
    return lines;
}

}  // namespace levee::policy
