#include "net/base64.hpp"

#include <openssl/evp.h>

namespace levee::net {
namespace {

std::string convert(int (*function)(unsigned char*, const unsigned char*, int), std::string_view input) {
    std::string output(2 * input.size() + 4, '\0');
    const int size =
        function(reinterpret_cast<unsigned char*>(output.data()),
                 reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size()));
    output.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
    return output;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
    return convert(EVP_EncodeBlock, bytes);
}

std::string from_base64(std::string_view text) {
    // OpenSSL decodes the padding too, as zeros.
    std::string bytes = convert(EVP_DecodeBlock, text);
    for (; text.ends_with('=') && !bytes.empty(); text.remove_suffix(1)) bytes.pop_back();
    return bytes;
}

}  // namespace levee::net
