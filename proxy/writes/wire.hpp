#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/route.hpp"

/// What the origin receives and answers.
namespace levee::writes {

/// Where a flush or a batch goes, as `host path`. It is stored with the writes, so that they arrive even when
/// their route is gone.
std::string destination_of(std::string_view host, std::string_view path);

/// The members `key` and `params` as JSON, which is also the counter's name in Redis. Nothing if the path is
/// not UTF-8.
std::optional<std::string> counter_key(const policy::Route& route, std::string_view path);

/// The value of `key` in that.
std::string path_in(std::string_view counter_key);

struct Count {
    std::string key;
    std::int64_t delta = 0;
};

std::string flush_body(const std::vector<Count>& counts);

/// By path. Nothing if the body is not an answer to a flush.
std::optional<std::map<std::string, std::int64_t>> read_totals(std::string_view body);

/// A request in a queue.
struct Event {
    std::string id;
    std::string head;  ///< As it goes to the origin, but for its framing.
    std::string body;
};

std::string replay_of(const Event& event);
std::string json_line_of(const Event& event);

std::string post_to(std::string_view destination, std::string_view default_host,
                    std::string_view idempotency_key, std::string_view content_type, std::string_view body);

}  // namespace levee::writes
