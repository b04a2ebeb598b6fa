#include "kit/proxy.hpp"

#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>

#include <yaml-cpp/yaml.h>

#include "kit/wait.hpp"

namespace kit {
namespace {

constexpr const char* default_settings = R"(
listen: 127.0.0.1:0
admin: {listen: 127.0.0.1:0}
workers: 2
clients: {drain_timeout: 5s}
)";

// A sanitized proxy on a busy machine can stall for seconds, which must not look like a dead peer.
constexpr const char* default_redis_settings = "{timeout: 10s, lease: 30s, probe_every: 100ms}";

constexpr const char* default_health_path = "/.levee/health";

void merge(YAML::Node base, const YAML::Node& overrides) {
    for (const auto& setting : overrides) {
        YAML::Node target = base[setting.first.Scalar()];
        if (target.IsMap() && setting.second.IsMap()) {
            merge(target, setting.second);
        } else {
            target = setting.second;
        }
    }
}

std::string configuration(const Origin& origin, const Nodes& nodes, const std::string& settings) {
    YAML::Node config = YAML::Load(default_settings);
    if (const char* const workers = std::getenv("LEVEE_TEST_WORKERS")) config["workers"] = workers;
    config["origin"]["urls"].push_back(origin.url());
    if (!nodes.empty()) config["redis"] = YAML::Load(default_redis_settings);
    for (const Node& node : nodes) {
        YAML::Node item;
        item["name"] = node.name;
        item["url"] = node.url;
        item["weight"] = node.weight;
        config["redis"]["nodes"].push_back(item);
    }
    merge(config, YAML::Load(settings));
    return YAML::Dump(config) + "\n";
}

std::uint16_t logged_port(Process& process, const std::string& listener) {
    return static_cast<std::uint16_t>(std::stoi(process.await_log(listener + " on http://127.0.0.1:")));
}

}  // namespace

std::string levee_binary() {
    const char* const chosen = std::getenv("LEVEE_BINARY");
    return chosen != nullptr ? chosen : LEVEE_BUILT_BINARY;
}

Proxy::Proxy(const Origin& origin, const std::string& settings) : Proxy(origin, Nodes(), settings) {}

Proxy::Proxy(const Origin& origin, const Nodes& nodes, const std::string& settings)
    : process_(levee_binary(),
               {"--config", folder_.write("levee.yaml", configuration(origin, nodes, settings))}) {
    YAML::Node given = YAML::Load(settings);
    if (const YAML::Node token = given["admin"]["token"]) {
        admin_credentials_.push_back({"Authorization", "Bearer " + token.Scalar()});
    }
    await_ready(given["health_path"].as<std::string>(default_health_path));
}

Proxy::Proxy(const Arguments& flags) : process_(levee_binary(), flags) {
    await_ready(default_health_path);
}

Proxy::~Proxy() {
    const int exit_code = process_.stop();
    const std::string log = process_.log();
    if (contains(log, "Sanitizer") || contains(log, "runtime error:") || (exit_code != 0 && !killed_)) {
        report_failure("the proxy ended with " + std::to_string(exit_code) + " and this log:\n" + log);
    } else if (std::uncaught_exceptions() > 0 || std::getenv("LEVEE_SHOW_LOGS") != nullptr) {
        std::cerr << "The log of the proxy on port " << port_ << ":\n" << log;
    }
}

void Proxy::await_ready(const std::string& health_path) {
    port_ = logged_port(process_, "listening");
    admin_ = Endpoint(logged_port(process_, "admin"), "127.0.0.1");
    try {
        await_count("its health", 200, [&] { return static_cast<std::size_t>(get(health_path).status); });
    } catch (const std::exception& error) {
        throw std::runtime_error("the proxy did not start: " + std::string(error.what()) + "\n" +
                                 process_.log());
    }
}

std::size_t Proxy::metric(const std::string& name) const {
    const std::string page = "\n" + admin_.get("/metrics", admin_credentials_).body;
    const std::string line = "\n" + name + " ";
    const std::size_t start = page.find(line);
    if (start == std::string::npos) throw std::runtime_error("there is no metric " + name + " in" + page);
    return static_cast<std::size_t>(std::stod(page.substr(start + line.size())));
}

void Proxy::await_metric(const std::string& name, std::size_t value) const {
    await_count(name, value, [&] { return metric(name); });
}

void Proxy::await_node_up(const std::string& name) const {
    await_metric(labelled("levee_redis_up", "node", name), 1);
}

void Proxy::await_node_down(const std::string& name) const {
    await_metric(labelled("levee_redis_up", "node", name), 0);
}

void Proxy::kill() {
    killed_ = process_.running();
    process_.kill();
}

Fleet::Fleet(std::size_t size, const Origin& origin, const Nodes& nodes, const std::string& settings) {
    while (proxies_.size() < size) proxies_.emplace_back(origin, nodes, settings);
}

void Fleet::await_metric(const std::string& name, std::size_t value) const {
    await_count("the fleet's " + name, value, [&] {
        std::size_t sum = 0;
        for (const Proxy& proxy : proxies_) sum += proxy.metric(name);
        return sum;
    });
}

std::string labelled(const std::string& metric, const std::string& label, const std::string& value) {
    return metric + "{" + label + "=\"" + value + "\"}";
}

}  // namespace kit
