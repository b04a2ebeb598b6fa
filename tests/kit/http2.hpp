#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "kit/tls.hpp"

struct nghttp2_hd_inflater;

/// HTTP/2 frame by frame, so that a test decides about every window and reset.
namespace kit::http2 {

enum class Type : std::uint8_t {
    data,
    headers,
    priority,
    reset,
    settings,
    push,
    ping,
    goaway,
    window,
    continuation
};
enum class Error : std::uint32_t { none = 0, protocol = 1, internal = 2, refused = 7, cancel = 8, calm = 11 };

inline constexpr std::uint8_t end_stream = 1;
inline constexpr std::uint8_t ack = 1;
inline constexpr std::uint8_t end_headers = 4;
inline constexpr std::size_t initial_window = 65535;

using Id = std::uint32_t;

std::string frame(Type type, std::uint8_t flags, Id id, std::string_view payload = "");
std::string big_endian(std::uint32_t number);

/// All that has come of one request.
struct Stream {
    Response response{.status = 0, .complete = false};
    std::optional<Error> reset;
    std::size_t window = initial_window;  ///< For its upload.
};

struct Goaway {
    Id last_stream = 0;
    Error error = Error::none;
};

/// One connection. It acknowledges nothing and widens no stream's window unless it is told to.
class Client {
public:
    enum class Body : bool { none, follows };

    /// With `roomy`, the connection's window is one that any response fits in.
    explicit Client(const SecureProxy& proxy, bool roomy = true);

    /// Sends the request's head.
    Id open(const Request& request, Body body = Body::none);
    /// Within the stream's window, for which it waits. Ends early if the stream is reset.
    void upload(Id id, std::string_view bytes, std::uint8_t last_flags = end_stream);
    void widen(Id id, std::size_t bytes);
    void cancel(Id id);
    void send_raw(std::string_view bytes) { socket_.write(bytes); }

    /// With a window that any response fits in.
    Response ask(const Request& request);
    Response get(const std::string& target, const Fields& fields = {});

    /// Waits until the response is complete or the stream is reset.
    const Stream& finish(Id id);
    const Stream& operator[](Id id) { return streams_.at(id); }

    /// Throws if the connection ends first.
    void read_until(const std::function<bool()>& condition);
    /// Returns what the last GOAWAY said.
    Goaway read_to_end();

    const std::optional<Goaway>& goaway() const { return goaway_; }
    /// Waits for a PING, and returns the frame that would answer it.
    std::string await_ping();

private:
    bool read_frame();
    void take_head(Stream& stream, std::string_view block);

    Bridge bridge_;
    Socket socket_;
    std::shared_ptr<nghttp2_hd_inflater> inflater_;
    Id next_id_ = 1;
    std::map<Id, Stream> streams_;
    std::optional<Goaway> goaway_;
    std::optional<std::string> ping_;
};

}  // namespace kit::http2
