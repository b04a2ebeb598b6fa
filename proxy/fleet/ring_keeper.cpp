#include "fleet/ring_keeper.hpp"

#include <fmt/core.h>

#include "fleet/etcd.hpp"
#include "net/log.hpp"

namespace levee::fleet {

using namespace std::chrono_literals;

RingKeeper::RingKeeper(Base base, const config::Config& config, std::function<void()> changed)
    : base_(base),
      config_(config),
      changed_(std::move(changed)),
      etcd_(config.etcd.endpoints.empty() ? nullptr : std::make_unique<Etcd>(base.loop, config.etcd)) {
    if (etcd_) passwords_.learn(config.redis.nodes);
    document_.nodes = passwords_.hide(config.redis.nodes);
}

RingKeeper::~RingKeeper() = default;

std::string RingKeeper::etcd_key(std::string_view name) const {
    return fmt::format("/{}/{}", config_.redis.key_namespace, name);
}

std::string RingKeeper::trouble() const {
    return etcd_ && !etcd_->health.good() ? etcd_->health.why() : readable_.why();
}

Task<> RingKeeper::start() {
    if (etcd_) {
        co_await refresh();
        base_.loop.spawn(follow());
    }
    if (document_.lineage == 0) adopt(document_);
}

/// Returns the revision of the store, if it could be read.
Task<std::optional<std::int64_t>> RingKeeper::refresh() {
    const std::int64_t known_before = read_at_;
    std::optional<Etcd::Value> value = co_await etcd_->get(etcd_key("ring"));
    if (value && value->revision == 0) {
        // A new etcd gets the configuration's ring, and one that has lost its data gets the last ring back.
        RingDocument seed = document_;
        if (seed.lineage == 0) seed.lineage = (base_.dice.roll() >> 32) + 1;
        co_await etcd_->replace(etcd_key("ring"), 0, seed.encode());
        value = co_await etcd_->get(etcd_key("ring"));
    }
    if (!value) co_return std::nullopt;
    // Another read may have overtaken this one.
    if (read_at_ != known_before && value->read_at < read_at_) co_return read_at_;
    read_at_ = value->read_at;

    std::optional<RingDocument> document = RingDocument::decode(value->bytes);
    if (!document) {
        readable_.fail("it is damaged, or from a later release");
    } else if (document->lineage == document_.lineage && document->version < document_.version) {
        // etcd has been restored from a backup, and the fleet has moved on since.
        co_await etcd_->replace(etcd_key("ring"), value->revision, document_.encode());
    } else {
        revision_ = value->revision;
        readable_.recover();
        if (*document != document_) adopt(std::move(*document));
    }
    co_return value->read_at;
}

Task<> RingKeeper::follow() {
    for (;;) {
        const std::optional<std::int64_t> read_at = co_await refresh();
        if (read_at) co_await etcd_->await_change(etcd_key("ring"), *read_at);
        co_await base_.loop.sleep(read_at ? 20ms : 500ms);
    }
}

Task<bool> RingKeeper::advance(RingDocument next) {
    if (next.version != document_.version + 1) co_return false;
    if (!etcd_) {
        adopt(std::move(next));
        co_return true;
    }
    if (document_.lineage == 0) co_return false;
    const bool replaced = co_await etcd_->replace(etcd_key("ring"), revision_, next.encode());
    // The swap may have happened although its answer was lost.
    co_await refresh();
    co_return replaced || document_ == next;
}

void RingKeeper::learn_passwords(const std::vector<config::RedisNode>& listed) {
    passwords_.learn(listed);
    if (passwords_.reveal(document_.nodes) != current_ || passwords_.reveal(document_.next) != next_)
        put_in_force();
}

void RingKeeper::adopt(RingDocument document) {
    document_ = std::move(document);
    if (document_.version > 1) {
        log::info(fmt::format("ring version {} is {}{}{}", document_.version, name_of(document_.state),
                              document_.last_change.empty() ? "" : "; the last change ",
                              document_.last_change));
    }
    put_in_force();
}

void RingKeeper::put_in_force() {
    store::Topology& topology = base_.shared.topology;
    const std::shared_ptr<const store::Layout> before = topology.layout();
    const auto ring_of = [&](const std::vector<config::RedisNode>& nodes) {
        if (before->version > 0 && nodes == current_) return before->current;
        return before->next && nodes == next_ ? before->next : topology.ring_of(nodes);
    };
    std::vector<config::RedisNode> current = passwords_.reveal(document_.nodes);
    std::vector<config::RedisNode> next = passwords_.reveal(document_.next);
    topology.set_layout({document_.lineage, document_.version, document_.state, ring_of(current),
                         next.empty() ? nullptr : ring_of(next)});
    current_ = std::move(current);
    next_ = std::move(next);
    changed_();
}

}  // namespace levee::fleet
