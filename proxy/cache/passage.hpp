#pragma once

#include <optional>
#include <string_view>

#include "cache/cache.hpp"
#include "cache/upload.hpp"

namespace levee::cache {

/// A request that goes to the origin as it came, for its own client alone.
class Passage {
public:
    Passage(const Exchange& exchange, std::string_view forward);

    /// Up to the final head. False if there is none, and the client has been told why. Otherwise `relay`
    /// must follow, unless the request has no body.
    Task<bool> ask();

    origin::Call& call() { return call_; }

    Task<> relay(Status status);

private:
    Task<origin::Failure> read_final_head();
    Task<> end_upload();

    const Exchange& exchange_;
    const std::string_view forward_;
    origin::Call call_;
    Upload upload_;
    std::optional<Task<>> pump_;
};

/// Whose request the origin answered.
enum class Relayed : bool { own, fill };

/// Sends a response that is not stored on to its client, no faster than the client reads.
Task<> relay(Exchange exchange, origin::Call& call, Status status, Relayed relayed);

}  // namespace levee::cache
