#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http/text.hpp"

namespace levee::http {

struct Field {
    std::string_view name;
    std::string_view value;
};

/// Header fields in the order they came. Names are compared without regard to case.
class Fields {
public:
    void add(std::string_view name, std::string_view value) { fields_.emplace_back(name, value); }
    void clear() { fields_.clear(); }
    std::size_t size() const { return fields_.size(); }
    void erase(std::string_view name);
    template <class Predicate>
    void erase_if(Predicate unwanted) {
        std::erase_if(fields_, unwanted);
    }

    /// The first line of that name.
    std::optional<std::string_view> find(std::string_view name) const;
    bool has(std::string_view name) const { return find(name).has_value(); }

    /// Calls `visit` with each non-empty member of a list field, over all its lines.
    template <class Visit>
    void each_item(std::string_view name, Visit visit, char separator = ',') const {
        for (const Field& field : fields_) {
            if (!iequals(field.name, name)) continue;
            for (std::string_view rest = field.value; !rest.empty();) {
                if (const std::string_view item = take_item(rest, separator); !item.empty()) visit(item);
            }
        }
    }

    /// Whether a list field has this member, in any case.
    bool lists(std::string_view name, std::string_view member) const;

    auto begin() { return fields_.begin(); }
    auto end() { return fields_.end(); }
    auto begin() const { return fields_.begin(); }
    auto end() const { return fields_.end(); }

private:
    std::vector<Field> fields_;
};

/// How a message says where its body ends.
struct Framing {
    enum class Kind : std::uint8_t { none, length, chunked, until_close };
    Kind kind = Kind::none;
    std::uint64_t length = 0;

    bool has_body() const { return kind != Kind::none && (kind != Kind::length || length > 0); }
};

/// A request's head, as views of the bytes that it was parsed from.
struct Request {
    std::string_view method;
    std::string_view
        target;  ///< A path and query, or `*`. An absolute target has been split into this and host.
    std::string_view host;  ///< Empty only from an HTTP/1.0 client.
    Fields fields;          ///< End-to-end fields, without Host, Content-Length and Expect.
    Framing framing;
    std::string_view upgrade;  ///< The protocols that the client asks to switch to, if it does.
    bool http10 = false;
    bool keep_alive = true;
    bool expects_continue = false;
    std::shared_ptr<const std::string> storage;

    std::string_view path() const { return target.substr(0, target.find('?')); }

    /// Copies the bytes into `storage`, so that the request and its copies outlive the buffer.
    void own();
};

/// A response's head, as views of the bytes that it was parsed from.
struct Response {
    int status = 0;
    std::string_view reason;
    Fields fields;  ///< End-to-end fields, without Content-Length.
    Framing framing;
    std::optional<std::uint64_t> length;  ///< Content-Length, even where no body follows (HEAD, 304).
    std::string_view upgrade;             ///< The protocol that a 101 switches to.
    bool keep_alive = true;
};

/// GET, HEAD, OPTIONS, TRACE and QUERY.
bool is_safe(std::string_view method);
bool is_idempotent(std::string_view method);

/// Whether a response with this status can have a body at all.
constexpr bool allows_body(int status) {
    return status >= 200 && status != 204 && status != 304;
}

/// Appends `HTTP/1.1 404 Not Found` and a line end; with no reason given, the usual one.
void append_status_line(std::string& out, int status, std::string_view reason = {});

void append_content_length(std::string& out, std::uint64_t length);

}  // namespace levee::http
