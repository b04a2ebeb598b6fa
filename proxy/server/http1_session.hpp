#pragma once

#include <string>

#include "cache/client.hpp"
#include "config/config.hpp"
#include "http/body.hpp"
#include "net/stream.hpp"
#include "server/handler.hpp"
#include "server/session.hpp"
#include "server/spare_inquiry.hpp"

namespace levee::server {

/// One client's HTTP/1 connection: its requests one after another, and the framing of their responses.
class Http1Session final : public cache::Client, public Session {
public:
    /// `input` has been read from the stream already. `peer` must outlast this.
    Http1Session(net::Stream stream, net::Buffer input, const policy::Peer& peer, Handler& handler,
                 const config::Clients& limits);

    Task<> run() override;
    void wind_down() override;

    std::string& new_head() override;
    void respond(int status, std::string_view body, const store::Entry* owner) override;
    bool begin(int status, std::optional<std::uint64_t> length) override;
    Task<bool> send(std::string_view data, bool last, const store::Entry* owner) override;
    Task<> inform() override;
    Task<> switch_protocols(std::string_view protocol, net::TunnelEnd origin, Duration silence) override;
    Task<Upload> read_body(net::Stream* onward) override;
    void stop_reading() override;
    bool has_left() const override { return stream_.peer_has_closed(); }

private:
    enum class Response : std::uint8_t { none, begun, ended };

    http::Request& next_request();
    http::Flaw take_head(std::size_t size);
    http::Flaw check_size(std::size_t head_size) const;
    void await_head();
    void refuse(http::Flaw flaw);
    void queue_head();
    bool queue_body(std::string_view body, const store::Entry* owner);
    net::Output unsent(std::string_view ending = {}) const;
    bool try_flush();
    Task<bool> flush(std::string_view ending = {});
    Task<> close();

    net::Stream stream_;
    const policy::Peer& peer_;
    Handler& handler_;
    const config::Clients& limits_;

    net::Buffer input_;
    std::size_t searched_ = 0;  ///< Of a head that is not whole yet.
    LentInquiry inquiry_;
    http::BodyDecoder body_;
    std::uint64_t body_read_ = 0;
    bool idle_ = false;
    bool continue_owed_ = false;

    net::Buffer output_;
    std::string_view unsent_body_;  ///< It follows `output_`.
    store::EntryRef unsent_owner_;
    bool unsent_is_lendable_ = false;
    Response response_ = Response::none;
    http::Framing::Kind framing_ = http::Framing::Kind::none;
    bool keep_alive_ = true;
    bool winding_down_ = false;
    bool refused_ = false;
    bool failed_ = false;
};

}  // namespace levee::server
