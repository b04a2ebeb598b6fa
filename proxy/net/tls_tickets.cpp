#include "net/tls_tickets.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>

#include "net/clock.hpp"

namespace levee::net {
namespace {

constexpr std::chrono::hours key_period{1};

struct Key {
    std::array<unsigned char, 16> name;
    std::array<unsigned char, 32> cipher;
    std::array<unsigned char, 32> mac;

    bool is_named(const unsigned char* wanted) const { return std::equal(name.begin(), name.end(), wanted); }
};

struct Keys {
    std::optional<Key> current;  ///< None only if there is no randomness to be had.
    std::optional<Key> previous;
};

std::optional<Key> random_key() {
    Key key{};
    if (RAND_priv_bytes(reinterpret_cast<unsigned char*>(&key), sizeof key) != 1) return std::nullopt;
    return key;
}

Keys keys_now() {
    static const Time start = wall_clock();
    static std::mutex mutex;
    static std::int64_t period = 0;
    static Keys keys;

    const std::scoped_lock lock(mutex);
    const std::int64_t now = (wall_clock() - start) / key_period;
    if (now != period || !keys.current) {
        keys = {random_key(), now == period + 1 ? keys.current : std::nullopt};
        period = now;
    }
    return keys;
}

bool apply(Key key, const unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac, int sealing) {
    std::array digest = std::to_array("SHA256");
    const std::array parameters{
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key.mac.data(), key.mac.size()),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
        OSSL_PARAM_construct_end()};
    return EVP_CipherInit_ex(cipher, EVP_aes_256_cbc(), nullptr, key.cipher.data(), iv, sealing) == 1 &&
           EVP_MAC_CTX_set_params(mac, parameters.data()) == 1;
}

int choose_key(SSL* ssl, unsigned char* name, unsigned char* iv, EVP_CIPHER_CTX* cipher, EVP_MAC_CTX* mac,
               int sealing) {
    enum : std::int8_t { failed = -1, no_key, done, done_and_renew };
    const auto [current, previous] = keys_now();
    if (!current) return no_key;
    if (sealing != 0) {
        std::ranges::copy(current->name, name);
        const bool has_iv = RAND_bytes(iv, EVP_CIPHER_get_iv_length(EVP_aes_256_cbc())) == 1;
        return has_iv && apply(*current, iv, cipher, mac, sealing) ? done : failed;
    }
    const bool is_current = current->is_named(name);
    const std::optional<Key>& key = is_current ? current : previous;
    if (!key || !key->is_named(name)) return no_key;
    if (!apply(*key, iv, cipher, mac, sealing)) return failed;
    // Clients of TLS 1.3 use a ticket only once.
    return is_current && SSL_version(ssl) < TLS1_3_VERSION ? done : done_and_renew;
}

}  // namespace

void use_ticket_keys(SSL_CTX* context) {
    SSL_CTX_set_tlsext_ticket_key_evp_cb(context, choose_key);
}

}  // namespace levee::net
