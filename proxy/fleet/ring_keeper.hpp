#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "fleet/base.hpp"
#include "fleet/passwords.hpp"
#include "fleet/ring_document.hpp"
#include "net/health.hpp"

namespace levee::fleet {

class Etcd;

/// Holds the ring that this proxy goes by, and puts each new version in force. With etcd it follows the
/// fleet's; without, it has its own. It runs on one loop.
class RingKeeper {
public:
    /// `changed` is called after each new layout.
    RingKeeper(Base base, const config::Config& config, std::function<void()> changed);
    ~RingKeeper();

    /// Until there is a ring: etcd's, or the configuration's if etcd has none or does not answer.
    Task<> start();

    /// As etcd has it, with the passwords hidden.
    const RingDocument& document() const { return document_; }
    const Passwords& passwords() const { return passwords_; }

    /// With etcd, a reloaded file's nodes do not change the ring, but its members take their passwords.
    void learn_passwords(const std::vector<config::RedisNode>& listed);

    /// Puts the next version in force, unless the ring has changed since it was derived.
    Task<bool> advance(RingDocument next);

    /// None if it is not configured.
    Etcd* etcd() const { return etcd_.get(); }
    std::string etcd_key(std::string_view name) const;

    /// Why the ring in etcd cannot be followed just now, if it cannot.
    std::string trouble() const;

private:
    Task<std::optional<std::int64_t>> refresh();
    Task<> follow();
    void adopt(RingDocument document);
    void put_in_force();

    const Base base_;
    const config::Config& config_;
    const std::function<void()> changed_;
    const std::unique_ptr<Etcd> etcd_;
    Passwords passwords_;
    RingDocument document_;
    std::vector<config::RedisNode> current_;  ///< The layout's nodes, with their passwords.
    std::vector<config::RedisNode> next_;
    std::int64_t revision_ = 0;
    std::int64_t read_at_ = 0;
    net::Health readable_{"the ring in etcd", "cannot be used", "can be used again"};
};

}  // namespace levee::fleet
