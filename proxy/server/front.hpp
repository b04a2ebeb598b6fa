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

/// Who answers a request that is neither the health check nor a hit in memory.
enum class Desk : std::uint8_t { purge, internal_path, absent_id, buffered_write, cache };
Desk desk_for(const cache::Worker& worker, const policy::Inquiry& inquiry);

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
    Task<> dispatch(const cache::Exchange& exchange);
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
