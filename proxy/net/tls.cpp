#include "net/tls.hpp"

#include <system_error>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace levee::net {
namespace {

/// Reading sends nothing, so the answers to a peer's key updates wait here. A stream's own bytes are far
/// fewer.
constexpr std::size_t max_unsent = 16 * Tls::record_size;

Tls& owner_of(BIO* bio) {
    return *static_cast<Tls*>(BIO_get_data(bio));
}

int read_received(BIO* bio, char* out, std::size_t size, std::size_t* count) {
    Buffer& received = owner_of(bio).received;
    BIO_clear_retry_flags(bio);
    if (received.empty()) {
        BIO_set_retry_read(bio);
        return 0;
    }
    *count = received.text().copy(out, size);
    received.consume(*count);
    return 1;
}

int write_to_send(BIO* bio, const char* data, std::size_t size, std::size_t* count) {
    owner_of(bio).to_send.append({data, size});
    *count = size;
    return 1;
}

/// OpenSSL works on the stream's own buffers, which spares the copies that a memory BIO would make.
const BIO_METHOD* buffer_method() {
    static const BIO_METHOD* const method = [] {
        BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream buffers");
        BIO_meth_set_read_ex(made, read_received);
        BIO_meth_set_write_ex(made, write_to_send);
        BIO_meth_set_ctrl(made,
                          [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
        return made;
    }();
    return method;
}

}  // namespace

std::string take_tls_error() {
    const unsigned long code = ERR_peek_error();
    const char* reason = ERR_reason_error_string(code);
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
    return reason != nullptr ? reason : "TLS failed";
}

Tls::Tls(SSL* ssl) : ssl_(ssl) {
    BIO* bio = BIO_new(buffer_method());
    BIO_set_data(bio, this);
    SSL_set_bio(ssl_, bio, bio);
}

Tls::~Tls() {
    SSL_free(ssl_);
}

Tls::Progress Tls::progress_of(int result) {
    if (result > 0) return Progress::done;
    const int error = SSL_get_error(ssl_, result);
    if (error == SSL_ERROR_WANT_READ) return Progress::needs_input;
    if (error == SSL_ERROR_ZERO_RETURN) return ending_ = Progress::closed;
    why_ = take_tls_error();
    if (const long verdict = SSL_get_verify_result(ssl_); verdict != X509_V_OK) {
        why_.append(": ").append(X509_verify_cert_error_string(verdict));
    }
    return ending_ = Progress::failed;
}

Tls::Progress Tls::shake_hands() {
    return progress_of(SSL_do_handshake(ssl_));
}

Tls::Progress Tls::decrypt(Buffer& plain, std::size_t wanted) {
    const std::size_t before = plain.size();
    const std::size_t unsent = to_send.size();
    while (ending_ == Progress::done && (!received.empty() || SSL_pending(ssl_) > 0)) {
        const std::span<char> space = plain.space(wanted);
        std::size_t count = 0;
        if (progress_of(SSL_read_ex(ssl_, space.data(), space.size(), &count)) != Progress::done) break;
        plain.commit(count);
    }
    // Before TLS 1.3 the only answer is OpenSSL's refusal to renegotiate, a mere warning (RFC 9113, 9.2.1).
    if (to_send.size() > unsent && ending_ == Progress::done &&
        (SSL_version(ssl_) < TLS1_3_VERSION || to_send.size() > max_unsent)) {
        why_ = "the peer asks for new keys";
        ending_ = Progress::failed;
    }
    if (plain.size() > before) return Progress::done;
    return ending_ == Progress::done ? Progress::needs_input : ending_;
}

bool Tls::encrypt(std::string_view plain) {
    std::size_t count = 0;
    return ending_ != Progress::failed &&
           progress_of(SSL_write_ex(ssl_, plain.data(), plain.size(), &count)) == Progress::done;
}

void Tls::say_goodbye() {
    if (ending_ != Progress::failed && SSL_is_init_finished(ssl_) != 0 && SSL_shutdown(ssl_) < 0)
        ERR_clear_error();
}

std::string_view Tls::protocol() const {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(ssl_, &name, &size);
    return {reinterpret_cast<const char*>(name), size};
}

}  // namespace levee::net
