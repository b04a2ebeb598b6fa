#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "kit/client.hpp"
#include "kit/origin.hpp"
#include "kit/process.hpp"
#include "kit/redis.hpp"

namespace kit {

/// The program under test: LEVEE_BINARY from the environment, or else the one built beside the tests.
std::string levee_binary();

/// The real program, ready to serve. At the end it must stop cleanly on SIGTERM, or the test fails.
/// Its log is shown if the test throws, or if LEVEE_SHOW_LOGS is set.
class Proxy : public Endpoint {
public:
    /// `settings` is YAML, which is merged over defaults that suit a slow and busy machine.
    explicit Proxy(const Origin& origin, const std::string& settings = "");
    Proxy(const Origin& origin, const Nodes& nodes, const std::string& settings = "");
    /// With these flags alone, which must put both listeners on loopback.
    explicit Proxy(const Arguments& flags);
    ~Proxy();

    /// The admin listener. `kit/json.hpp` reads its answers.
    const Endpoint& admin() const { return admin_; }

    /// A sample by its name with its labels, as /metrics prints it.
    std::size_t metric(const std::string& name) const;
    void await_metric(const std::string& name, std::size_t value) const;

    /// Waits until so many requests are waiting on flights, their first clients included.
    void await_waiters(std::size_t count) const { await_metric("levee_waiters", count); }
    void await_node_up(const std::string& name) const;
    void await_node_down(const std::string& name) const;

    Process& process() { return process_; }
    /// A crash that the test intends.
    void kill();

private:
    void await_ready(const std::string& health_path);

    Scratch folder_;
    Process process_;
    Endpoint admin_;
    Fields admin_credentials_;
    bool killed_ = false;
};

/// Proxies with the same configuration.
class Fleet {
public:
    Fleet(std::size_t size, const Origin& origin, const Nodes& nodes, const std::string& settings = "");

    Proxy& operator[](std::size_t index) { return proxies_.at(index); }
    auto begin() { return proxies_.begin(); }
    auto end() { return proxies_.end(); }

    /// Waits for the sum over all the proxies.
    void await_metric(const std::string& name, std::size_t value) const;

private:
    std::deque<Proxy> proxies_;
};

/// The name of a sample with one label.
std::string labelled(const std::string& metric, const std::string& label, const std::string& value);

}  // namespace kit
