#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>

#include "kit/process.hpp"
#include "kit/socket.hpp"
#include "kit/tls.hpp"

namespace kit {

struct EtcdOptions {
    std::size_t members = 1;
    const Certificate* certificate = nullptr;  ///< With one, proxies must speak TLS and show it too.
};

/// A real etcd. The test's own calls go to its last member.
class Etcd {
public:
    explicit Etcd(EtcdOptions options = {});

    /// The `etcd` section of a proxy's configuration. `more` is further keys of it.
    std::string settings(const std::string& more = "") const;

    /// Empty if there is no such key.
    std::string get(const std::string& key) const;
    void put(const std::string& key, const std::string& value) const;
    /// Forgets all history.
    void compact() const;
    /// From now on only the user `root` with this password is served.
    void require_password(const std::string& password) const;

    void kill(std::size_t member = 0) { members_.at(member).process.reset(); }
    /// Starts the members that are not running, on the same ports.
    void start();
    /// Kills all the members, and deletes their data.
    void wipe();

private:
    struct Member {
        std::optional<Scratch> data{std::in_place};
        Port plain;
        Port secure;
        Port peer;
        std::optional<Process> process;
    };

    std::string url_of(const Member& member) const;
    Arguments arguments_of(const Member& member) const;
    std::string call(const std::string& path, const std::string& body) const;

    EtcdOptions options_;
    std::deque<Member> members_;
};

}  // namespace kit
