#pragma once

#include <atomic>
#include <string>

#include "cache/cache.hpp"
#include "server/access_log.hpp"
#include "server/handler.hpp"
#include "writes/writer.hpp"

namespace levee::server {

class Witness;

LEVEE_NAMED_ENUM(Phase, starting, serving, draining)

/// The public listeners' handler: the health check, purges and buffered writes, and the cache for the rest.
class Front final : public Handler {
public:
    Front(cache::Worker& worker, writes::WriteNodes& write_nodes, AccessLog& log,
          const std::atomic<Phase>& phase);
    ~Front() { log_.write(lines_); }

    bool answer_now(policy::Inquiry& inquiry, cache::Client& client) override;
    Task<> answer(policy::Inquiry& inquiry, cache::Client& client) override;
    void refuse(http::Flaw flaw, cache::Client& client) override;

private:
    Task<> dispatch(cache::Exchange exchange);
    bool is_logging() const { return !worker_.config->access_log.path.empty(); }
    void log(const Witness& witness, const policy::Inquiry& inquiry);
    Task<> hand_over_lines();

    cache::Worker& worker_;
    writes::Writer writer_;
    AccessLog& log_;
    std::string lines_;
    const std::atomic<Phase>& phase_;
};

}  // namespace levee::server
