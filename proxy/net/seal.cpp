#include "net/seal.hpp"

#include <array>
#include <memory>

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

namespace levee::net {
namespace {

enum class Way : bool { unwrap, wrap };

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

std::optional<std::string> run_cipher(Way way, std::string_view input, std::string_view secret) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> key{};
    SHA256(bytes_of(secret), secret.size(), key.data());
    const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                                 EVP_CIPHER_CTX_free);
    std::string output(input.size() + EVP_MAX_BLOCK_LENGTH, '\0');
    int size = 0;
    const bool done = EVP_CipherInit(cipher.get(), EVP_aes_256_wrap_pad(), key.data(), nullptr,
                                     static_cast<int>(way)) == 1 &&
                      EVP_CipherUpdate(cipher.get(), reinterpret_cast<unsigned char*>(output.data()), &size,
                                       bytes_of(input), static_cast<int>(input.size())) == 1;
    ERR_clear_error();
    if (!done || size <= 0) return std::nullopt;
    output.resize(static_cast<std::size_t>(size));
    return output;
}

}  // namespace

std::string seal(std::string_view text, std::string_view secret) {
    return run_cipher(Way::wrap, text, secret).value_or("");
}

std::optional<std::string> unseal(std::string_view box, std::string_view secret) {
    return run_cipher(Way::unwrap, box, secret);
}

}  // namespace levee::net
