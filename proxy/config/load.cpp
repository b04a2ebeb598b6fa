#include "config/load.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "config/addresses.hpp"
#include "config/characters.hpp"
#include "config/document.hpp"
#include "config/environment.hpp"
#include "config/readers.hpp"
#include "config/routes.hpp"
#include "config/sections.hpp"
#include "config/writes.hpp"

namespace levee::config {
namespace {

/// A configuration while it is read. Routes come last, since they build on `origin`, `cache` and the flags.
struct Draft : Config {
    Origin origin;
    policy::Rules cache;
    std::vector<Value> listed_routes;
};

struct ListedRoutes {
    std::vector<Value> operator()(const Value& list) const { return list.items(); }
    static Keys keys() { return route_keys(); }
};

constexpr Text exact_path{"a path such as /healthz", [](std::string_view text) {
                              return text.starts_with('/') && is_visible(text, "?#*");
                          }};

std::size_t read_workers(const Value& value) {
    if (value.is_text() && http::iequals(value.text(""), "auto")) return usable_cpus();
    return Count{1, 1024}(value);
}

Section<Draft> file_section() {
    return Section<Draft>{
        {"listen", &Draft::listen, read_listen_address},
        {"tls", &Draft::tls, TlsReader{}},
        {"origin", &Draft::origin, origin_section()},
        {"workers", &Draft::workers, read_workers},
        {"health_path", &Draft::health_path, exact_path},
        {"trusted_proxies", &Draft::trusted_proxies, list_of(read_network)},
        {"clients", &Draft::clients, clients_section()},
        {"admin", &Draft::admin, admin_section()},
        {"memory", memory_section()},
        {"redis", &Draft::redis, redis_section()},
        {"etcd", &Draft::etcd, etcd_section()},
        {"resharding", &Draft::resharding, resharding_section()},
        {"hot_keys", &Draft::hot_keys, hot_keys_section()},
        {"purge", &Draft::purge, purge_section()},
        {"writes", &Draft::writes, writes_section()},
        {"filters", &Draft::filters, filters_section()},
        {"access_log", &Draft::access_log, access_log_section()},
        {"cache", &Draft::cache, rules_section()},
        {"routes", &Draft::listed_routes, ListedRoutes{}},
    }
        .with_extensions();
}

/// Gives flags' arguments the form of a file's values, so that the same readers check both.
class Arguments {
public:
    Value operator()(std::string_view flag, const std::string& text) {
        return Value::of_flag(nodes_.emplace_back(Node{.kind = Node::Kind::text, .text = text}), flag);
    }

private:
    std::deque<Node> nodes_;
};

void apply_flags(const Flags& flags, Draft& draft) {
    Arguments argument;
    if (flags.listen) draft.listen = read_listen_address(argument("--listen", *flags.listen));
    if (flags.admin) draft.admin.listen = read_listen_address(argument("--admin", *flags.admin));
    if (!flags.origin.empty()) draft.origin.servers.clear();
    for (const auto& url : flags.origin)
        draft.origin.servers.push_back(read_origin_url(argument("--origin", url)));
    if (!flags.redis.empty()) draft.redis.nodes = draft.redis.cluster = {};
    for (const auto& url : flags.redis) add_redis_node(argument("--redis", url), draft.redis.nodes);
}

void check_origin(const Draft& draft, const Flags& flags, const Value& file) {
    if (!draft.origin.servers.empty()) return;
    constexpr std::string_view problem = "expected the URL of the backend to cache, got none";
    if (!flags.file) Arguments()("--origin", "").fail(problem);
    file.at("origin").fail(problem);
}

void check_listeners(const Draft& draft, const Flags& flags, const Value& file) {
    Arguments argument;
    const Value admin = flags.admin ? argument("--admin", *flags.admin) : file.at("admin").at("listen");
    if (!is_loopback(draft.admin.listen) && draft.admin.token.empty()) {
        admin.refuse("a loopback address", "any other needs admin.token in the configuration file");
    }
    if (draft.listen.port != 0 && draft.listen == draft.admin.listen) {
        const Value listen = flags.listen ? argument("--listen", *flags.listen) : file.at("listen");
        (listen.is_nothing() ? admin : listen)
            .refuse("an address of its own", "listen and admin.listen are both " + draft.listen.text());
    }
    const std::optional<Address>& secure = draft.tls.listen;
    if (secure && secure->port != 0 && (secure == draft.listen || secure == draft.admin.listen)) {
        file.at("tls").fail(fmt::format("expected an address of its own, got {}, which is {} too",
                                        secure->text(), secure == draft.listen ? "listen" : "admin.listen"));
    }
}

void check_cluster(const Draft& draft, const Value& file) {
    if (draft.redis.cluster.empty()) return;
    const Value cluster = file.at("redis").at("cluster");
    if (!draft.redis.nodes.empty()) cluster.fail("expected nodes or a cluster, got both");
    if (!draft.etcd.endpoints.empty())
        cluster.fail("expected a cluster or etcd, got both; a cluster keeps its own map");
}

/// Counters that flush to one host and path keep their increments together, so all would go to one origin.
void check_counter(const Draft& draft, std::size_t index) {
    const policy::Route& route = draft.routes[index];
    for (const policy::Route& other : std::span(draft.routes).first(index)) {
        const std::optional<policy::CounterRules>& counter = other.writes.counter;
        if (counter && counter->flush_to == route.writes.counter->flush_to &&
            counter->host == route.writes.counter->host &&
            draft.origins[other.origin].servers != draft.origins[route.origin].servers) {
            draft.listed_routes[index].fail("expected a flush_to or host of its own, got those of " +
                                            other.name + ", which has another origin");
        }
    }
}

void note_write_routes(Draft& draft) {
    for (std::size_t index = 0; index < draft.listed_routes.size(); ++index) {
        const policy::WriteRules& rules = draft.routes[index].writes;
        if (!rules.buffers()) continue;
        if (draft.writes.nodes.empty())
            draft.listed_routes[index].fail("expected writes.nodes to keep this route's writes, got none");
        if (rules.counter) check_counter(draft, index);
        const std::string path = internal_path_of(rules);
        if (!path.empty()) draft.internal_paths.push_back(path);
    }
}

Config read(const Value& file, const Flags& flags) {
    Draft draft;
    draft.workers = usable_cpus();
    file_section()(file, draft);
    apply_flags(flags, draft);
    check_origin(draft, flags, file);
    check_listeners(draft, flags, file);
    check_cluster(draft, file);
    draft.origins = {draft.origin};
    draft.routes = read_routes(draft.listed_routes, draft.cache, draft.origins);
    note_write_routes(draft);
    return static_cast<Config&&>(draft);
}

}  // namespace

Config load(const Flags& flags) {
    if (!flags.file) return read(Value::of_file(Node{}, ""), flags);
    const Document document(*flags.file);
    return read(Value::of_file(document.root(), *flags.file), flags);
}

Admin load_admin(const Flags& flags) {
    if (flags.file) return load(flags).admin;
    Admin admin;
    if (flags.admin) admin.listen = read_origin_url(Arguments()("--admin", *flags.admin));
    if (const char* token = std::getenv("LEVEE_ADMIN_TOKEN")) admin.token = token;
    return admin;
}

std::vector<RedisNode> load_redis_nodes(const std::vector<WrittenNode>& written) {
    std::deque<Node> texts;
    std::vector<RedisNode> nodes;
    for (const WrittenNode& entries : written) {
        Node map{.kind = Node::Kind::map};
        for (const auto& [key, value] : entries) {
            for (const std::string& text : {key, value})
                map.children.push_back(&texts.emplace_back(Node{.kind = Node::Kind::text, .text = text}));
        }
        add_redis_node(Value::of_flag(map, "nodes"), nodes);
    }
    return nodes;
}

std::vector<std::string> known_keys() {
    return file_section().keys();
}

}  // namespace levee::config
