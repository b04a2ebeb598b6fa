#include "server/witness.hpp"

#include <fmt/chrono.h>
#include <fmt/compile.h>

#include "net/clock.hpp"

namespace levee::server {
namespace {

using config::LogFormat;

/// Nothing that a client sends can end its quotes or its line, or fail to be text.
void append_quoted(std::string& out, std::string_view text, LogFormat format) {
    out += '"';
    while (!text.empty()) {
        const auto* odd =
            std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; });
        out.append(text.begin(), odd);
        if (odd == text.end()) break;
        out += format == LogFormat::json ? "\\u00" : "\\x";
        fmt::format_to(std::back_inserter(out), FMT_COMPILE("{:02X}"), static_cast<unsigned char>(*odd));
        text = {odd + 1, text.end()};
    }
    out += '"';
}

/// Formatted once a second.
std::string_view second_of(Time time, LogFormat format) {
    thread_local std::pair<std::time_t, LogFormat> formatted_for{};
    thread_local std::string text;
    const std::pair wanted(std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count(), format);
    if (std::exchange(formatted_for, wanted) != wanted) {
        const std::tm parts = fmt::gmtime(wanted.first);
        text = format == LogFormat::json ? fmt::format("{:%Y-%m-%dT%H:%M:%S}", parts)
                                         : fmt::format("{:%d/%b/%Y:%H:%M:%S} +0000", parts);
    }
    return text;
}

}  // namespace

Witness::Witness(cache::Client& client, bool logged)
    : client_(client), logged_(logged), began_(net::wall_clock()), answered_(began_) {}

void Witness::note_head(int status) {
    status_ = status;
    answered_ = net::wall_clock();
    if (!logged_) return;
    // The proxy's own is the last.
    constexpr std::string_view start = "\r\nCache-Status: levee; ";
    const std::string_view head = *head_;
    const std::size_t at = head.rfind(start);
    if (at != std::string_view::npos)
        cache_status_size_ = http::before(head.substr(at + start.size()), '\r')
                                 .copy(cache_status_.data(), cache_status_.size());
}

void Witness::respond(int status, std::string_view body, const store::Entry* owner) {
    note_head(status);
    bytes_ = body.size();
    client_.respond(status, body, owner);
}

bool Witness::begin(int status, std::optional<std::uint64_t> length) {
    note_head(status);
    return client_.begin(status, length);
}

Task<bool> Witness::send(std::string_view data, bool last, const store::Entry* owner) {
    bytes_ += data.size();
    return client_.send(data, last, owner);
}

Task<> Witness::switch_protocols(std::string_view protocol, net::TunnelEnd origin, Duration silence) {
    note_head(101);
    return client_.switch_protocols(protocol, origin, silence);
}

void Witness::write_line(std::string& out, const policy::Inquiry& inquiry, LogFormat format) const {
    const http::Request& request = inquiry.request;
    const auto add = [&](std::string_view before, std::string_view text) {
        append_quoted(out.append(before), text, format);
    };
    const auto field = [&](std::string_view name) {
        return request.fields.find(name).value_or(format == LogFormat::json ? "" : "-");
    };
    const std::uint64_t bytes = inquiry.is_head() ? 0 : bytes_;
    const auto to = std::back_inserter(out);
    if (format == LogFormat::combined) {
        thread_local std::string request_line;
        request_line.assign(request.method)
            .append(" ")
            .append(request.target)
            .append(" HTTP/")
            .append(inquiry.http_version());
        out.append(inquiry.peer.address).append(" - - [").append(second_of(began_, format));
        add("] ", request_line);
        fmt::format_to(to, FMT_COMPILE(" {} {}"), status_, bytes);
        add(" ", field("Referer"));
        add(" ", field("User-Agent"));
        out += '\n';
        return;
    }
    fmt::format_to(to, FMT_COMPILE(R"({{"time":"{}.{:03}Z")"), second_of(began_, format),
                   began_.time_since_epoch().count() / 1000 % 1000);
    add(R"(,"client":)", inquiry.peer.address);
    add(R"(,"forwarded_for":)", inquiry.peer.trusted ? field("X-Forwarded-For") : "");
    add(R"(,"method":)", request.method);
    add(R"(,"host":)", request.host);
    add(R"(,"target":)", request.target);
    fmt::format_to(to, FMT_COMPILE(R"(,"status":{},"bytes":{},"wait_us":{})"), status_, bytes,
                   wait().count());
    add(R"(,"cache":)", {cache_status_.data(), cache_status_size_});
    add(R"(,"referer":)", field("Referer"));
    add(R"(,"user_agent":)", field("User-Agent"));
    out += "}\n";
}

}  // namespace levee::server
