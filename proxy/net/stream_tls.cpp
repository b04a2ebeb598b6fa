#include "net/socket.hpp"

// What a stream does differently once it is secured.
namespace levee::net {
namespace {

/// So much is encrypted ahead of the kernel.
constexpr std::size_t send_ahead = 4 * Tls::record_size;

/// A head and its body share a record, which costs a copy and saves more.
std::string_view next_record(const Output& output) {
    const std::string_view first = !output.first.empty()    ? output.first
                                   : !output.second.empty() ? output.second
                                                            : output.third;
    if (first.size() >= Tls::record_size || first.size() == output.size())
        return first.substr(0, Tls::record_size);
    thread_local std::string joined;
    joined.clear();
    for (const std::string_view part : {output.first, output.second, output.third}) {
        joined += part.substr(0, Tls::record_size - joined.size());
    }
    return joined;
}

}  // namespace

bool Stream::Socket::send_encrypted() {
    if (tls->to_send.empty()) return true;
    Output output{tls->to_send.text()};
    const bool sent = send(output);
    tls->to_send.consume(tls->to_send.size() - output.size());
    tls->to_send.release();
    return sent;
}

bool Stream::try_write_secured(Output& output) {
    Tls& tls = *socket_->tls;
    do {
        while (output.size() > 0 && tls.to_send.size() < send_ahead) {
            const std::string_view record = next_record(output);
            if (!tls.encrypt(record)) return socket_->succeeded(boost::asio::error::connection_aborted);
            output.consume(record.size());
        }
        if (!socket_->send_encrypted()) return false;
    } while (output.size() > 0 && tls.to_send.empty());
    return true;
}

bool Stream::Reading::decrypt() {
    const Tls::Progress progress = socket->tls->decrypt(*buffer, wanted);
    socket->tls->received.release();
    succeeded = progress == Tls::Progress::done;
    if (progress == Tls::Progress::closed) socket->succeeded(boost::asio::error::eof);
    if (progress == Tls::Progress::failed) socket->succeeded(boost::asio::error::connection_aborted);
    return progress != Tls::Progress::needs_input;
}

Task<bool> Stream::secure(std::unique_ptr<Tls> tls, std::string_view early, Duration timeout) {
    Socket& socket = *socket_;
    socket.tls = std::move(tls);
    Buffer& received = socket.tls->received;
    received.append(early);
    expire_after(timeout);
    for (;;) {
        const Tls::Progress progress = socket.tls->shake_hands();
        const bool sent = co_await write({}, timeout);
        if (progress == Tls::Progress::done || !sent) co_return sent;
        if (progress != Tls::Progress::needs_input)
            co_return socket.succeeded(boost::asio::error::connection_aborted);
        if (!co_await read_next(received, 4 * config::KiB)) co_return false;
    }
}

std::string_view Stream::protocol() const {
    return socket_->tls ? socket_->tls->protocol() : std::string_view();
}

}  // namespace levee::net
