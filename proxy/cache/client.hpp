#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/parser.hpp"
#include "net/task.hpp"
#include "net/tunnel.hpp"
#include "store/entry.hpp"

namespace levee::cache {

/// Whoever asked, in whichever protocol. A response that is begun and not ended reaches it as a broken one.
class Client {
public:
    struct Upload {
        std::string_view data;  ///< Until the next read.
        bool last = false;
        http::Flaw flaw = http::Flaw::none;
    };

    /// Empty, for the status line and fields of the next head. Framing is the client's business.
    virtual std::string& new_head() = 0;

    /// Sends that head and a whole body without waiting. A body that `owner` holds need not be copied.
    virtual void respond(int status, std::string_view body, const store::Entry* owner = nullptr) = 0;

    /// Or, that head with the first `send`. Returns whether the response has a body for this client.
    virtual bool begin(int status, std::optional<std::uint64_t> length) = 0;

    /// Waits for as long as the client is slower than the data. False once it is gone.
    virtual Task<bool> send(std::string_view data, bool last, const store::Entry* owner = nullptr) = 0;

    /// Or, that head as an interim response.
    virtual Task<> inform() = 0;

    /// Or, that head as a 101, and then bytes both ways until one side ends.
    virtual Task<> switch_protocols(std::string_view protocol, net::TunnelEnd origin, Duration silence) = 0;

    /// Bytes of a body of known length may go straight `onward`, and are then left out of the data.
    virtual Task<Upload> read_body(net::Stream* onward = nullptr) = 0;

    /// Fails a `read_body` that is waiting.
    virtual void stop_reading() = 0;

    virtual bool has_left() const = 0;

protected:
    ~Client() = default;
};

}  // namespace levee::cache
