#include "config/sections.hpp"

#include "config/addresses.hpp"
#include "config/characters.hpp"
#include "config/readers.hpp"

namespace levee::config {
namespace {

constexpr Period timeout{1ms, std::chrono::weeks(1)};
constexpr Count copies{1, 16};
constexpr std::uint64_t most_at_once = 10'000'000;

constexpr Text identifier{"a name of letters, digits and any of . _ - :",
                          [](std::string_view text) { return is_word(text, "._-:"); }};
constexpr Text node_name{"a name without spaces", [](std::string_view text) { return is_visible(text); }};
constexpr Text directory{"a directory", [](std::string_view text) {
                             return !text.empty() && std::none_of(text.begin(), text.end(), is_control);
                         }};

std::string read_token(const Value& value) {
    constexpr Text token{"a token of visible ASCII characters, without spaces",
                         [](std::string_view text) { return text.empty() || is_visible(text); }};
    return token(value.secret());
}

constexpr Text file{"the path of a file", directory.is_valid};

std::string read_password(const Value& value) {
    return value.secret().text("a password");
}

Section<Certificate> certificate_section() {
    return Section<Certificate>{
        {"certificate", &Certificate::certificate, file},
        {"key", &Certificate::key, file},
    }
        .or_first_alone();
}

Section<ClientTls> client_tls_section() {
    return Section<ClientTls>{
        {"ca", &ClientTls::ca, file},
        {"name", &ClientTls::name, identifier},
    }
        .including(certificate_section());
}

struct Certificates {
    void operator()(const Value& list, std::vector<Certificate>& certificates) const {
        for (const Value& item : list.items()) {
            certificate_section()(item, certificates.emplace_back());
            if (certificates.back().certificate.empty())
                item.fail("expected a certificate, got a key without one");
        }
    }
    static Keys keys() { return certificate_section().keys(); }
};

/// `certificate` and `key` stand beside the list, for the first or only one.
struct WrittenTls : Tls, Certificate {};

Section<WrittenTls> written_tls_section() {
    return Section<WrittenTls>{
        {"listen", &Tls::listen, read_listen_address},
        {"certificates", &Tls::certificates, Certificates{}},
        {"http2", &Tls::http2, read_switch},
    }
        .including(certificate_section());
}

Section<RedisNode> node_section() {
    return Section<RedisNode>{
        {"url", read_redis_url},
        {"name", &RedisNode::name, node_name},
        {"weight", &RedisNode::weight, Count{1, RedisNode::max_weight}},
    }
        .or_first_alone();
}

RedisNode read_seed(const Value& value) {
    RedisNode seed;
    read_redis_url(value, seed);
    if (seed.database != 0) value.fail("expected a URL without a database, since a cluster has only one");
    seed.name = seed.address.text();
    return seed;
}

Section<HealthCheck> health_check_section() {
    constexpr Text path{"a path such as /healthz",
                        [](std::string_view text) { return text.starts_with('/') && is_visible(text); }};
    return Section<HealthCheck>{
        {"path", &HealthCheck::path, path},
        {"host", &HealthCheck::host, identifier},
        {"every", &HealthCheck::every, Period{10ms, 1h}},
        {"timeout", &HealthCheck::timeout, timeout},
    }
        .or_first_alone();
}

std::string read_log_path(const Value& value) {
    constexpr Text place{"off, stdout or the path of a file", directory.is_valid};
    const std::string text = value.is_nothing() ? "off" : place(value);
    if (http::is_one_of(text, "on", "true", "yes", "stdout")) return "stdout";
    return http::is_one_of(text, "off", "false", "no") ? "" : text;
}

LogFormat read_log_format(const Value& value) {
    constexpr Text format{"json or combined",
                          [](std::string_view text) { return http::is_one_of(text, "json", "combined"); }};
    return http::iequals(format(value), "json") ? LogFormat::json : LogFormat::combined;
}

}  // namespace

void RedisNodes::operator()(const Value& list, std::vector<RedisNode>& nodes) const {
    for (const Value& item : list.items()) add_redis_node(item, nodes);
}

Keys RedisNodes::keys() {
    return node_section().keys();
}

Section<AccessLog> access_log_section() {
    return Section<AccessLog>{
        {"path", &AccessLog::path, read_log_path},
        {"format", &AccessLog::format, read_log_format},
    }
        .or_first_alone();
}

void add_redis_node(const Value& value, std::vector<RedisNode>& nodes) {
    RedisNode node;
    node_section()(value, node);
    if (node.address.host.empty()) value.fail("expected a url, got a node without one");
    if (node.name.empty()) node.name = node.address.text();
    for (const RedisNode& other : nodes) {
        if (other.name != node.name) continue;
        value.fail("expected a name of its own for each node, got \"" + node.name + "\" twice");
    }
    nodes.push_back(std::move(node));
}

void TlsReader::operator()(const Value& map, Tls& tls) const {
    WrittenTls written;
    written_tls_section()(map, written);
    if (!written.certificate.empty()) written.certificates.insert(written.certificates.begin(), written);
    if (!map.entries().empty() && written.certificates.empty())
        map.fail("expected a certificate and its key, got none");
    if (!written.certificates.empty() && !written.listen) written.listen = {"127.0.0.1", 8443};
    tls = written;
}

Keys TlsReader::keys() {
    return written_tls_section().keys();
}

Section<Etcd> etcd_section() {
    return Section<Etcd>{
        {"endpoints", &Etcd::endpoints, list_of(read_origin_url)},
        {"user", &Etcd::user, node_name},
        {"password", &Etcd::password, read_password},
        {"tls", &Etcd::tls, client_tls_section()},
        {"timeout", &Etcd::timeout, Period{100ms, 1min}},
        {"lease", &Etcd::lease, Period{2s, 1min}},
    }
        .or_first_alone();
}

Section<Resharding> resharding_section() {
    return {
        {"copy_rate", &Resharding::copy_rate, Rate{10, 1e7}},
        {"switch_for", &Resharding::switch_for, Period{0s, 24h}},
        {"max_fallback", &Resharding::max_fallback, Percentage{0, 1}},
        {"fallback_for", &Resharding::fallback_for, Period{100ms, timeout.most}},
    };
}

Section<Origin> origin_section() {
    return Section<Origin>{
        {"urls", &Origin::servers, list_of(read_origin_url)},
        {"tls", &Origin::tls, client_tls_section()},
        {"health_check", &Origin::health_check, health_check_section()},
        {"max_concurrent", &Origin::max_concurrent, Count{1, most_at_once}},
        {"max_queued", &Origin::max_queued, Count{0, most_at_once}},
        {"queue_timeout", &Origin::queue_timeout, timeout},
        {"max_passed", &Origin::max_passed, Count{1, most_at_once}},
        {"connect_timeout", &Origin::connect_timeout, timeout},
        {"timeout", &Origin::timeout, timeout},
        {"stream_timeout", &Origin::stream_timeout, timeout},
        {"idle_timeout", &Origin::idle_timeout, timeout},
    }
        .or_first_alone();
}

Section<Clients> clients_section() {
    return {
        {"proxy_protocol", &Clients::proxy_protocol, read_switch},
        {"max_connections", &Clients::max_connections, Count{1, most_at_once}},
        {"max_target_size", &Clients::max_target_size, Size{64, 1 * MiB}},
        {"max_head_size", &Clients::max_head_size, Size{256, 1 * MiB}},
        {"max_body_size", &Clients::max_body_size, Size{1, 1024 * TiB}},
        {"max_spool_size", &Clients::max_spool_size, Size{0, 1024 * TiB}},
        {"spool_directory", &Clients::spool_directory, directory},
        {"head_timeout", &Clients::head_timeout, timeout},
        {"timeout", &Clients::timeout, timeout},
        {"idle_timeout", &Clients::idle_timeout, timeout},
        {"drain_delay", &Clients::drain_delay, Period{0s, 1h}},
        {"drain_timeout", &Clients::drain_timeout, Period{0s, timeout.most}},
    };
}

Section<Admin> admin_section() {
    return {
        {"listen", &Admin::listen, read_listen_address},
        {"token", &Admin::token, read_token},
    };
}

Section<Config> memory_section() {
    return {
        {"size", &Config::memory_size, Size{0, 64 * TiB}},
    };
}

Section<Redis> redis_section() {
    return {
        {"nodes", &Redis::nodes, RedisNodes{}},
        {"cluster", &Redis::cluster, list_of(read_seed)},
        {"tls", &Redis::tls, client_tls_section()},
        {"copies", &Redis::copies, copies},
        {"namespace", &Redis::key_namespace, identifier},
        {"timeout", &Redis::timeout, Period{1ms, 1min}},
        {"probe_every", &Redis::probe_every, Period{10ms, 1h}},
        {"lease", &Redis::lease, Period{50ms, 1min}},
        {"max_queue_size", &Redis::max_queue_size, Size{1 * KiB, 16 * GiB}},
    };
}

Section<Purge> purge_section() {
    return {
        {"allow", &Purge::allow, list_of(read_network)},
        {"token", &Purge::token, read_token},
        {"in_touch_for", &Purge::in_touch_for, Period{500ms, 10min}},
        {"timeout", &Purge::timeout, Period{100ms, 1min}},
        {"max_records", &Purge::max_records, Count{1, most_at_once}},
        {"max_log_size", &Purge::max_log_size, Size{1 * KiB, 1 * GiB}},
    };
}

Section<HotKeys> hot_keys_section() {
    return {
        {"threshold", &HotKeys::threshold, Rate{0.1, 1e9}},
        {"copies", &HotKeys::copies, copies},
        {"cool_after", &HotKeys::cool_after, Period{100ms, 24h}},
    };
}

}  // namespace levee::config
