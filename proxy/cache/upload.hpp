#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cache/cache.hpp"
#include "cache/spool.hpp"

namespace levee::cache {

/// A request's body on its way to the origin. A short one is read whole first, so that a slow client ties up
/// nothing there. One of unknown length is measured first, because many backends read no chunks.
class Upload {
public:
    explicit Upload(const Exchange& exchange) : exchange_(exchange) {}

    /// Reads what must be read first. False if the client has been refused.
    Task<bool> prepare();

    /// Then appends the framing, the empty line and what has been read.
    void end_head(std::string& request);

    bool has_more() const { return !finished_; }

    /// Sends the rest. If the client fails, the call is aborted and `flaw` says why.
    Task<> pump(origin::Call& call);
    http::Flaw flaw() const { return flaw_; }

private:
    Task<bool> read_whole();
    Task<> pump_spool(origin::Call& call);
    Task<> pump_client(origin::Call& call);

    const Exchange& exchange_;
    std::string held_;
    std::optional<Spool> spool_;
    bool chunked_ = false;
    bool reads_first_ = false;
    bool finished_ = false;
    http::Flaw flaw_ = http::Flaw::none;
};

}  // namespace levee::cache
