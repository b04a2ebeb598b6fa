#include "http/parser.hpp"

#include <vector>

#include "http/beast_parser.hpp"
#include "http/url.hpp"

namespace levee::http {
namespace {

using BeastError = boost::beast::http::error;

constexpr std::size_t npos = std::string_view::npos;

/// Every field is compared with each name in Connection, so their number must be small.
constexpr std::size_t max_connection_names = 32;

bool has_bad_line_ending(std::string_view head) {
    char previous = '\0';
    for (const char c : head) {
        if ((c == '\n') != (previous == '\r')) return true;
        previous = c;
    }
    return false;
}

/// Whether the text is `HTTP/` and a version, though perhaps not one that Beast speaks.
bool is_version(std::string_view text) {
    return text.size() == 8 && text.starts_with("HTTP/") && is_digit(text[5]) && text[6] == '.' &&
           is_digit(text[7]);
}

/// Whether a member of Transfer-Encoding is one of the codings that exist.
bool changes_bytes(std::string_view coding) {
    return is_one_of(trim(before(coding, ';')), "chunked", "gzip", "x-gzip", "deflate", "compress",
                     "x-compress", "br", "zstd");
}

/// What requests and responses have in common: it sorts the fields into those that travel on and those about
/// this connection, and names the flaws that Beast finds.
template <bool is_request>
class HeadParser : public BeastParser<is_request> {
protected:
    using typename BeastParser<is_request>::Error;
    using typename BeastParser<is_request>::Name;
    using typename BeastParser<is_request>::Text;

    explicit HeadParser(Fields& fields) : fields_(fields) { fields.clear(); }

    /// Takes the rest of the head.
    Flaw read(std::string_view bytes) {
        Error error;
        const std::size_t used = this->feed(bytes, error);
        if (flaw_ != Flaw::none) return flaw_;
        if (error || used != bytes.size()) return diagnose(error, bytes);
        if (transfer_codings_ > 0 && length()) return Flaw::ambiguous_length;
        if (transfer_codings_ > 0 && http10_) return Flaw::bad_transfer_encoding;
        if (length() > std::uint64_t{std::numeric_limits<std::int64_t>::max()})
            return Flaw::bad_content_length;
        return Flaw::none;
    }

    void start(int version) {
        started_ = true;
        http10_ = version == 10;
    }

    void refuse(Flaw flaw, Error& error) {
        flaw_ = flaw;
        error = BeastError::bad_value;
    }

    void sort_field(std::string_view name, std::string_view value, Error& error) {
        if (iequals(name, "connection")) {
            note_connection(value, error);
        } else if (iequals(name, "transfer-encoding")) {
            note_transfer_codings(value);
        } else if (iequals(name, "upgrade")) {
            upgrade_ = value;
        } else if (!is_one_of(name, "content-length", "keep-alive", "proxy-connection", "te", "trailer",
                              "proxy-authorization", "proxy-authenticate", "proxy-authentication-info")) {
            fields_.add(name, value);
        }
    }

    std::optional<std::uint64_t> length() const {
        const auto stated = this->content_length();
        return stated ? std::optional(*stated) : std::nullopt;
    }

    Framing framing_or(Framing::Kind unstated) const {
        if (ends_chunked_) return {Framing::Kind::chunked};
        if (const auto size = length()) return {Framing::Kind::length, *size};
        return {unstated};
    }

    bool keeps_alive() const { return !asks_close_ && (asks_keep_alive_ || !http10_); }

    Flaw flaw_ = Flaw::none;
    std::vector<std::string_view> connection_names_;  ///< Other than the usual three, so nearly always none.
    std::string_view upgrade_;
    std::size_t transfer_codings_ = 0;
    bool ends_chunked_ = false;
    bool coded_ = false;
    bool asks_upgrade_ = false;
    bool http10_ = false;

private:
    void note_connection(std::string_view options, Error& error) {
        while (!options.empty()) {
            const std::string_view option = trim(take_until(options, ','));
            if (iequals(option, "keep-alive")) {
                asks_keep_alive_ = true;
            } else if (iequals(option, "close")) {
                asks_close_ = true;
            } else if (iequals(option, "upgrade")) {
                asks_upgrade_ = true;
            } else if (connection_names_.size() == max_connection_names) {
                return refuse(Flaw::head_too_large, error);
            } else {
                connection_names_.push_back(option);
            }
        }
    }

    void note_transfer_codings(std::string_view codings) {
        transfer_codings_ += 1 + static_cast<std::size_t>(std::ranges::count(codings, ','));
        ends_chunked_ = iequals(trim(codings.substr(codings.rfind(',') + 1)), "chunked");
        while (!codings.empty()) coded_ = changes_bytes(take_until(codings, ',')) || coded_;
    }

    Flaw diagnose(const Error& error, std::string_view head) const {
        if (has_bad_line_ending(head)) return Flaw::bad_line_ending;
        if (!started_) return diagnose_start_line(error, before(head, '\r'));
        if (error == BeastError::bad_transfer_encoding) {
            return transfer_codings_ > 0 ? Flaw::bad_transfer_encoding : Flaw::ambiguous_length;
        }
        if (error == BeastError::bad_content_length || error == BeastError::multiple_content_length) {
            return transfer_codings_ > 0 ? Flaw::ambiguous_length : Flaw::bad_content_length;
        }
        // Beast unfolds into a buffer of its own, which has the only limit left.
        return error == BeastError::header_limit ? Flaw::folded_field : Flaw::bad_field;
    }

    static Flaw diagnose_start_line(const Error& error, std::string_view line) {
        const std::string_view version = is_request ? line.substr(line.rfind(' ') + 1) : before(line, ' ');
        if (!is_version(version)) return Flaw::bad_start_line;
        if (version != "HTTP/1.0" && version != "HTTP/1.1") return Flaw::unsupported_version;
        return error == BeastError::bad_target ? Flaw::bad_target : Flaw::bad_start_line;
    }

    Fields& fields_;
    bool started_ = false;
    bool asks_close_ = false;
    bool asks_keep_alive_ = false;
};

/// Beast hides folding, but then the value does not lie on the line of its name.
bool was_folded(std::string_view name, std::string_view value) {
    const char* next = name.data() + name.size() + 1;
    while (is_blank(*next)) ++next;
    return next != value.data();
}

/// A tunnel that spoke HTTP would carry requests past every rule of the proxy.
bool offers_http(std::string_view protocols) {
    while (!protocols.empty()) {
        if (is_one_of(before(trim(take_until(protocols, ',')), '/'), "h2c", "h2", "http", "tls")) return true;
    }
    return false;
}

class RequestParser final : public HeadParser<true> {
public:
    explicit RequestParser(Request& request) : HeadParser(request.fields), request_(request) {}

    Flaw parse(std::string_view head, std::span<const Field> decoded) {
        request_.host = {};
        request_.storage.reset();
        if (const Flaw flaw = read(head); flaw != Flaw::none) return flaw;
        Error error;
        for (const auto& [name, value] : decoded) {
            take_field(name, trim(value), error);
            if (error) return flaw_;
        }
        if (const Flaw flaw = check(); flaw != Flaw::none) return flaw;

        for (const std::string_view name : connection_names_) request_.fields.erase(name);
        request_.framing = framing_or(Framing::Kind::none);
        request_.upgrade = asks_upgrade_ && !http10_ && !offers_http(upgrade_) ? upgrade_ : "";
        request_.http10 = http10_;
        request_.keep_alive = keeps_alive();
        request_.expects_continue = expects_continue_ && !http10_ && request_.framing.has_body();
        return read_target();
    }

private:
    void on_request_impl(Verb, Text method, Text target, int version, Error&) override {
        start(version);
        request_.method = method;
        request_.target = target;
    }

    void on_field_impl(Name, Text name, Text value, Error& error) override {
        if (was_folded(name, value)) return refuse(Flaw::folded_field, error);
        take_field(name, value, error);
    }

    void take_field(std::string_view name, std::string_view value, Error& error) {
        if (++field_count_ > max_request_fields) return refuse(Flaw::head_too_large, error);
        if (iequals(name, "host")) {
            if (!request_.host.empty() || !is_host(value)) return refuse(Flaw::bad_host, error);
            request_.host = value;
        } else if (iequals(name, "expect")) {
            if (!iequals(value, "100-continue")) return refuse(Flaw::unsupported_expectation, error);
            expects_continue_ = true;
        } else {
            sort_field(name, value, error);
        }
    }

    Flaw check() const {
        if (request_.method == "CONNECT") return Flaw::unsupported_method;
        if (transfer_codings_ != (ends_chunked_ ? 1 : 0)) return Flaw::bad_transfer_encoding;
        if (request_.host.empty() && !http10_) return Flaw::bad_host;

        return request_.target.contains('#') ? Flaw::bad_target : Flaw::none;
    }

    Flaw read_target() {
        if (request_.target.starts_with('/')) return Flaw::none;
        if (request_.target == "*" && request_.method == "OPTIONS") return Flaw::none;
        const auto url = split_url(request_.target);
        if (!url || !is_host(url->host)) return Flaw::bad_target;
        request_.host = url->host;
        request_.target = url->target;
        if (url->target.empty() && request_.method == "OPTIONS") {
            request_.target = "*";
        } else if (!url->target.starts_with('/')) {
            prepend_slash();
        }
        return Flaw::none;
    }

    void prepend_slash() {
        const std::string target = std::string("/").append(request_.target);
        request_.target = target;
        request_.own();
    }

    Request& request_;
    std::size_t field_count_ = 0;
    bool expects_continue_ = false;
};

/// Losing one of these would make a response look more shareable than it is, or garble it.
bool survives_connection(std::string_view name) {
    return is_one_of(name, "set-cookie", "set-cookie2", "cache-control", "cdn-cache-control",
                     "surrogate-control", "pragma", "vary", "expires", "age", "date", "content-type",
                     "content-encoding");
}

class ResponseParser final : public HeadParser<false> {
public:
    explicit ResponseParser(Response& response) : HeadParser(response.fields), response_(response) {}

    Flaw parse(std::string_view head, bool answers_head_request) {
        if (const Flaw flaw = read_forgiving_status(head); flaw != Flaw::none) return flaw;
        if (response_.status < 100) return Flaw::bad_start_line;
        // Only chunks are taken off. The body would go on in a coding that nothing announces any more.
        if (coded_ && (!ends_chunked_ || transfer_codings_ > 1)) return Flaw::bad_transfer_encoding;

        for (const std::string_view name : connection_names_) {
            if (!survives_connection(name)) response_.fields.erase(name);
        }
        response_.length = length();
        const bool has_body = !answers_head_request && allows_body(response_.status);
        response_.framing = has_body ? framing_or(Framing::Kind::until_close) : Framing{};
        response_.upgrade = response_.status == 101 ? upgrade_ : "";
        // If the body that a 204 announces did come, it could be taken for the next response.
        const bool may_overrun = response_.status == 204 && framing_or(Framing::Kind::none).has_body();
        response_.keep_alive =
            keeps_alive() && response_.framing.kind != Framing::Kind::until_close && !may_overrun;
        return Flaw::none;
    }

private:
    /// Beast insists on a space after the status, which some servers leave out along with the reason.
    Flaw read_forgiving_status(std::string_view head) {
        constexpr std::size_t status_end = std::string_view("HTTP/1.1 200").size();
        if (head.find("\r\n") != status_end) return read(head);
        Error error;
        const std::string line = std::string(head.substr(0, status_end)).append(" \r\n");
        const bool understood = feed(line, error) == line.size();
        return understood ? read(head.substr(status_end + 2)) : Flaw::bad_start_line;
    }

    void on_response_impl(int status, Text reason, int version, Error&) override {
        start(version);
        response_.status = status;
        response_.reason = reason.empty() ? std::string_view() : trim(reason);
    }

    void on_field_impl(Name, Text name, Text value, Error& error) override {
        if (was_folded(name, value)) return refuse(Flaw::folded_field, error);
        sort_field(name, value, error);
    }

    Response& response_;
};

void unfold(std::span<char> head) {
    const std::string_view text(head.data(), head.size());
    const std::size_t fields = text.find('\n');
    for (std::size_t end = text.find("\r\n", fields); end != npos; end = text.find("\r\n", end + 2)) {
        if (end + 2 < text.size() && is_blank(text[end + 2])) head[end] = head[end + 1] = ' ';
    }
}

/// `Name : value` becomes `Name:  value` (RFC 9112, 5.1).
void close_up_colons(std::span<char> head) {
    const std::string_view text(head.data(), head.size());
    for (std::size_t line = text.find('\n'); line != npos; line = text.find('\n', line + 1)) {
        const std::string_view name = before(before(text.substr(line + 1), '\n'), ':');
        std::size_t colon = line + 1 + name.size();
        if (colon == text.size() || text[colon] != ':') continue;
        for (; is_blank(text[colon - 1]); --colon) std::swap(head[colon - 1], head[colon]);
    }
}

}  // namespace

std::size_t head_size(std::string_view bytes, std::size_t searched) {
    for (std::size_t end = bytes.find('\n', searched); end != npos; end = bytes.find('\n', end + 1)) {
        const std::string_view earlier = bytes.substr(0, end);
        if (earlier.ends_with("\n\r") || earlier.ends_with('\n')) return end + 1;
    }
    return 0;
}

Flaw parse_request(std::string_view head, Request& request, std::span<const Field> decoded) {
    return RequestParser(request).parse(head, decoded);
}

Flaw parse_response(std::span<char> head, bool answers_head_request, Response& response) {
    const auto parse = [&] {
        return ResponseParser(response).parse({head.data(), head.size()}, answers_head_request);
    };
    if (parse() == Flaw::none) return Flaw::none;
    unfold(head);
    if (const Flaw flaw = parse(); flaw != Flaw::bad_field) return flaw;
    close_up_colons(head);
    return parse();
}

}  // namespace levee::http
