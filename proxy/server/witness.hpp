#pragma once

#include <array>
#include <string>

#include "cache/client.hpp"
#include "config/config.hpp"
#include "policy/inquiry.hpp"

namespace levee::server {

/// Stands in for a client, and notes what it is sent, for the access log and the metrics.
class Witness final : public cache::Client {
public:
    Witness(cache::Client& client, bool logged);

    std::string& new_head() override { return *(head_ = &client_.new_head()); }
    void respond(int status, std::string_view body, const store::Entry* owner) override;
    bool begin(int status, std::optional<std::uint64_t> length) override;
    Task<bool> send(std::string_view data, bool last, const store::Entry* owner) override;
    Task<> inform() override { return client_.inform(); }
    Task<> switch_protocols(std::string_view protocol, net::TunnelEnd origin, Duration silence) override;
    Task<Upload> read_body(net::Stream* onward) override { return client_.read_body(onward); }
    void stop_reading() override { client_.stop_reading(); }
    bool has_left() const override { return client_.has_left(); }

    /// Until its head.
    std::chrono::microseconds wait() const { return answered_ - began_; }

    void write_line(std::string& out, const policy::Inquiry& inquiry, config::LogFormat format) const;

private:
    void note_head(int status);

    cache::Client& client_;
    const bool logged_;
    const Time began_;
    Time answered_;
    std::string* head_ = nullptr;
    int status_ = 0;
    std::uint64_t bytes_ = 0;
    std::array<char, 128> cache_status_{};
    std::size_t cache_status_size_ = 0;
};

}  // namespace levee::server
