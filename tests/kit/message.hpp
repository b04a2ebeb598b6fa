#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace kit {

/// The Host of a request that names none. Host is part of the cache key, so it is the same for every proxy.
inline const std::string site = "site.test";

struct Field {
    std::string name;
    std::string value;
};
using Fields = std::vector<Field>;

bool has_field(const Fields& fields, std::string_view name);
/// The values of all the lines with this name, joined by commas.
std::string field_value(const Fields& fields, std::string_view name);

struct Request {
    std::string method = "GET";
    std::string target = "/";
    Fields fields;
    std::string body;
    std::string version = "HTTP/1.1";

    bool has(std::string_view name) const { return has_field(fields, name); }
    std::string header(std::string_view name) const { return field_value(fields, name); }
};

struct Response {
    int status = 200;
    Fields fields;
    std::string body;
    bool complete = true;           ///< False if the transfer visibly broke off.
    std::vector<Response> interim;  ///< The 1xx responses that came before it.

    bool has(std::string_view name) const { return has_field(fields, name); }
    std::string header(std::string_view name) const { return field_value(fields, name); }
    Response with(std::string name, std::string value) const;

    /// Cache-Status without the proxy's name and the ttl, such as `fwd=uri-miss; stored`.
    std::string verdict() const;
    /// Parameters of Cache-Status.
    std::string detail() const;
    int ttl() const;
};

/// The usual verdicts.
inline const std::string stored = "fwd=uri-miss; stored";
inline const std::string collapsed = "fwd=uri-miss; collapsed";
inline const std::string memory_hit = "hit; detail=memory";
inline const std::string redis_hit = "hit; detail=redis";

/// A 200 with this Cache-Control, or with none if it is empty.
Response marked(const std::string& cache_control, std::string body = "hello");
/// A 200 that anybody may take, for longer than any test runs.
Response cacheable(std::string body = "hello");

/// Bytes without a period, so that a lost, repeated or misplaced piece shows.
std::string noise(std::size_t size);

inline bool contains(std::string_view text, std::string_view part) {
    return text.contains(part);
}

}  // namespace kit
