#include "config/writes.hpp"

#include "config/characters.hpp"
#include "config/readers.hpp"
#include "config/sections.hpp"
#include "http/url.hpp"

namespace levee::config {
namespace {

using policy::CounterRules;
using policy::QueueRules;
using policy::WriteRules;

constexpr Text origin_path{"a path on the origin, such as /internal/likes", [](std::string_view text) {
                               return text.size() > 1 && text.starts_with('/') && is_visible(text, "?#*{}");
                           }};
constexpr Text host{"a host such as example.com", http::is_host};

/// The reader of a section whose presence turns something on.
template <class Rules>
struct Switched {
    void operator()(const Value& map, std::optional<Rules>& rules) const { section(map, rules.emplace()); }
    Keys keys() const { return section.keys(); }

    Section<Rules> section;
};

Section<CounterRules> counter_section() {
    return Section<CounterRules>{
        {"flush_to", &CounterRules::flush_to, origin_path},
        {"host", &CounterRules::host, host},
        {"every", &CounterRules::every, Period{10ms, 1h}},
        {"shards", &CounterRules::shards, Count{1, 1024}},
        {"max_keys", &CounterRules::max_keys, Count{1, 100'000'000}},
        {"keep_for", &CounterRules::keep_for, Period{100ms, 24h}},
    }
        .or_first_alone();
}

Section<QueueRules> queue_section() {
    return {
        {"rate", &QueueRules::rate, Rate{0.01, 1e6}},
        {"batch_to", &QueueRules::batch_to, origin_path},
        {"host", &QueueRules::host, host},
        {"batch_size", &QueueRules::batch_size, Count{1, 5000}},
        {"max_body_size", &QueueRules::max_body_size, Size{1, 4 * MiB}},
        {"max_backlog", &QueueRules::max_backlog, Size{1 * KiB, 1 * TiB}},
        {"max_attempts", &QueueRules::max_attempts, Count{1, 1'000'000}},
    };
}

bool read_always(const Value& value) {
    constexpr Text always{"always, the only setting that keeps every write",
                          [](std::string_view text) { return http::iequals(text, "always"); }};
    return !always(value).empty();
}

}  // namespace

Section<Writes> writes_section() {
    return {
        {"nodes", &Writes::nodes, RedisNodes{}},
        {"appendfsync", &Writes::syncs_always, read_always},
        {"timeout", &Writes::timeout, Period{100ms, 1min}},
        {"delivery_timeout", &Writes::delivery_timeout, Period{100ms, 10min}},
    };
}

Section<Filters> filters_section() {
    return {
        {"false_positives", &Filters::false_positives, Percentage{0.0001, 0.5}},
        {"max_ids", &Filters::max_ids, Count{1, 1'000'000'000}},
        {"keep_added_for", &Filters::keep_added_for, Period{0s, 24h}},
    };
}

Section<WriteRules> write_rules_section() {
    return {
        {"counter", &WriteRules::counter, Switched<CounterRules>{counter_section()}},
        {"queue", &WriteRules::queue, Switched<QueueRules>{queue_section()}},
        {"authorize", &WriteRules::authorize, origin_path},
        {"authorize_for", &WriteRules::authorize_for, Period{0s, 1h}},
    };
}

std::string internal_path_of(const WriteRules& rules) {
    if (rules.counter) return rules.counter->flush_to;
    return rules.queue ? rules.queue->batch_to : "";
}

}  // namespace levee::config
