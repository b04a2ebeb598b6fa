#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "net/buffer.hpp"

struct ssl_st;

namespace levee::net {

/// The reason that OpenSSL has on record for this thread, which is then forgotten.
std::string take_tls_error();

/// One connection's TLS. It touches no socket: its stream fills `received` and sends what is in `to_send`.
class Tls {
public:
    enum class Progress : std::uint8_t { done, needs_input, closed, failed };

    /// The most that one record holds.
    static constexpr std::size_t record_size = std::size_t{16} * 1024;

    /// Takes ownership.
    explicit Tls(ssl_st* ssl);
    Tls(const Tls&) = delete;
    ~Tls();

    Progress shake_hands();

    /// Appends all that can be decrypted. It is done if that was anything.
    Progress decrypt(Buffer& plain, std::size_t wanted);
    bool encrypt(std::string_view plain);
    void say_goodbye();

    /// What ALPN agreed on, if anything.
    std::string_view protocol() const;
    const std::string& why() const { return why_; }

    Buffer received;
    Buffer to_send;

private:
    Progress progress_of(int result);

    ssl_st* ssl_;
    Progress ending_ = Progress::done;
    std::string why_;
};

}  // namespace levee::net
