#include "net/tls_context.hpp"

#include <cstring>
#include <stdexcept>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "net/tls_tickets.hpp"

namespace levee::net {
namespace {

void require(int result, std::string_view what, const std::string& file) {
    if (result != 1)
        throw std::runtime_error(fmt::format("cannot use {} as {}: {}", file, what, take_tls_error()));
}

SslContext make_context(const SSL_METHOD* method) {
    SslContext context(SSL_CTX_new(method), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
    // An encrypted key is an error, not a prompt.
    SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
    return context;
}

void use(SSL_CTX* context, const config::Certificate& files) {
    require(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()), "a PEM certificate",
            files.certificate);
    const std::string& key = files.key.empty() ? files.certificate : files.key;
    const std::string role = "the key of " + files.certificate;
    require(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), role, key);
    require(SSL_CTX_check_private_key(context), role, key);
}

int choose_protocol(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* ours) {
    const auto* list = static_cast<const char*>(ours);
    const int result = SSL_select_next_proto(const_cast<unsigned char**>(chosen), size,
                                             reinterpret_cast<const unsigned char*>(list),
                                             static_cast<unsigned>(std::strlen(list)), offered, offered_size);
    return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

TlsClient::TlsClient(const config::ClientTls& settings) : settings_(settings) {
    // Without files nothing can fail, and reading the system's authorities can wait until somebody needs
    // them.
    if (!settings.ca.empty() || !settings.certificate.empty()) context();
}

SSL_CTX* TlsClient::context() const {
    std::call_once(made_, [this] {
        context_ = make_context(TLS_client_method());
        SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
        if (settings_.ca.empty()) {
            SSL_CTX_set_default_verify_paths(context_.get());
        } else {
            require(SSL_CTX_load_verify_file(context_.get(), settings_.ca.c_str()),
                    "PEM certificates to trust", settings_.ca);
        }
        if (!settings_.certificate.empty()) use(context_.get(), settings_);
    });
    return context_.get();
}

std::unique_ptr<Tls> TlsClient::connect_to(const std::string& host) const {
    SSL* ssl = SSL_new(context());
    std::string name = settings_.name.empty() ? host : settings_.name;
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) != 1) {
        SSL_set1_host(ssl, name.c_str());
        SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data());
    }
    SSL_set_connect_state(ssl);
    return std::make_unique<Tls>(ssl);
}

TlsServer::TlsServer(const config::Tls& settings) {
    for (const config::Certificate& files : settings.certificates) {
        SSL_CTX* context = contexts_.emplace_back(make_context(TLS_server_method())).get();
        use(context, files);
        SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
        // Tickets resume sessions without a table that all workers would have to lock.
        SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
        use_ticket_keys(context);
        // One is enough, since a resumed session gets a new one.
        SSL_CTX_set_num_tickets(context, 1);
        // The file holds the whole chain, so no handshake need look for one.
        SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
        const char* protocols = settings.http2 ? "\x02h2\x08http/1.1" : "\x08http/1.1";
        SSL_CTX_set_alpn_select_cb(context, choose_protocol, const_cast<char*>(protocols));
    }
    SSL_CTX_set_tlsext_servername_callback(contexts_.front().get(), choose_certificate);
    SSL_CTX_set_tlsext_servername_arg(contexts_.front().get(), this);
}

int TlsServer::choose_certificate(SSL* ssl, int* /*alert*/, void* self) {
    const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    if (name == nullptr) return SSL_TLSEXT_ERR_OK;
    for (const SslContext& context : static_cast<const TlsServer*>(self)->contexts_) {
        if (X509_check_host(SSL_CTX_get0_certificate(context.get()), name, 0, 0, nullptr) != 1) continue;
        SSL_set_SSL_CTX(ssl, context.get());
        break;
    }
    return SSL_TLSEXT_ERR_OK;
}

std::unique_ptr<Tls> TlsServer::accept() const {
    SSL* ssl = SSL_new(contexts_.front().get());
    SSL_set_accept_state(ssl);
    return std::make_unique<Tls>(ssl);
}

}  // namespace levee::net
