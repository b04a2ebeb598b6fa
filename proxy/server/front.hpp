#pragma once

#include <atomic>
#include <cstdint>

#include "cache/cache.hpp"
#include "server/handler.hpp"

namespace levee::server {

LEVEE_NAMED_ENUM(Phase, starting, serving, draining)

/// The public listener's handler: the health check, and the cache for everything else.
class Front final : public Handler {
public:
    Front(cache::Worker& worker, const std::atomic<Phase>& phase) : worker_(worker), phase_(phase) {}

    bool answer_now(policy::Inquiry& inquiry, cache::Client& client) override;
    Task<> answer(policy::Inquiry& inquiry, cache::Client& client) override;
    void refuse(http::Flaw flaw, cache::Client& client) override;

private:
    cache::Worker& worker_;
    const std::atomic<Phase>& phase_;
};

}  // namespace levee::server
